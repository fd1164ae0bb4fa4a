"""The API's OpenAPI description and its interactive documentation page."""

from typing import Any

from drf_spectacular.authentication import TokenScheme
from drf_spectacular.views import SpectacularAPIView

from crowdgold.http.api_operations import SCHEMA_GENERATION_LOCK


class BearerScheme(TokenScheme):
    """Describes token authentication in OpenAPI. drf-spectacular registers it on import."""

    target_class = "crowdgold_core.accounts.authentication.TokenAuthentication"
    priority = 1


class SchemaView(SpectacularAPIView):
    validates_input = False  # not an operation of the description that it serves

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        with SCHEMA_GENERATION_LOCK:
            return super().dispatch(request, *args, **kwargs)
