"""Serializers and serializer fields for projects."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.models import Project
from annotation.money import MoneyField
from annotation.selectors.project_status import get_project_status
from annotation.services.projects import PROJECT_SETTINGS
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.loading import list_preset_names, load_scheme, parse_scheme, serialize_scheme
from crowdgold_core.schemes.scheme import Scheme


class AmountField(serializers.DecimalField):
    """An exact amount of money, as a string."""

    def __init__(self, **options: Any) -> None:
        options.pop("model_field", None)
        super().__init__(**{"max_digits": 12, "decimal_places": 4, "min_value": 0, **options})

    def to_representation(self, value: Any) -> str:
        return str(value)


class MoneyModelSerializer(serializers.ModelSerializer):
    serializer_field_mapping = {**serializers.ModelSerializer.serializer_field_mapping, MoneyField: AmountField}


@extend_schema_field({"oneOf": [{"type": "string", "enum": list_preset_names()}, {"type": "object"}]})
class SchemeField(serializers.Field):
    """A preset name or a scheme object. A file path is never accepted."""

    def to_internal_value(self, data: Any) -> Scheme:
        if not isinstance(data, str):
            return parse_scheme(data)
        if data not in list_preset_names():
            raise UserError(f"There is no preset {data!r}. There are: {', '.join(list_preset_names())}.")
        return load_scheme(data)

    def to_representation(self, value: Scheme) -> dict[str, Any]:
        return serialize_scheme(value)


class ProjectSerializer(MoneyModelSerializer):
    items = serializers.IntegerField(source="queue.items", read_only=True, help_text="In the job.")
    finished = serializers.IntegerField(source="queue.finished", read_only=True)
    committed = AmountField(source="queue.committed", read_only=True, help_text="Spent, or reserved for open HITs.")
    status = serializers.SerializerMethodField()

    class Meta:
        model = Project
        read_only_fields = ["id", "corpus", "unit", "source", "scheme_version", "ready", "simulated", "created_at"]
        fields = [*read_only_fields, *PROJECT_SETTINGS, "items", "finished", "committed", "status"]

    def get_status(self, project: Project) -> dict[str, str]:
        status = get_project_status(project)
        return {"name": status.name.value, "why": status.why}
