from urllib.parse import urlencode

from django.urls import reverse

from annotation.models import Project
from crowdgold_core.scoring.metrics.tables import ItemFilterParams


class ItemListUrlBuilder:
    """Builds URLs of the filtered item list. The base URL is reversed once, since a matrix has hundreds of links."""

    def __init__(self, project: Project) -> None:
        self._list = reverse("project-items", args=[project.pk])

    def __call__(self, filters: ItemFilterParams | None) -> str:
        if filters is None:
            return ""
        return f"{self._list}?{urlencode(filters)}" if filters else self._list
