"""The filters of the item list, which its page and its API both take."""

from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from annotation.models import Item
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from quality.models import Result

END_CURSOR = "end"
YES_CHOICES = ["yes"]


def _build_text_field(help_text: str) -> serializers.CharField:
    return serializers.CharField(required=False, max_length=limits.MAX_NOTE_LENGTH, help_text=help_text)


def _build_choice_field(choices: list[str], help_text: str) -> serializers.ChoiceField:
    return serializers.ChoiceField(choices, required=False, help_text=help_text)


class ItemQuerySerializer(serializers.Serializer):
    q = serializers.CharField(required=False, max_length=500, help_text="A piece of the text, or your own whole id.")
    genre = _build_text_field("Its genre; (none) finds those without.")
    label = _build_text_field("The label that it was given.")  # type: ignore[assignment]
    state = _build_choice_field(Result.State.values, "Of its outcome. An item that nobody has judged has none.")
    status = _build_choice_field(Item.Status.values, "Whether it still needs judgments, or is out of the job.")
    how = _build_text_field("How its label was decided.")
    gold = _build_choice_field(YES_CHOICES, "Gold, from outside the corpus too.")
    top = _build_text_field("The label with the most trust behind it.")
    agreeing = _build_choice_field([*YES_CHOICES, "no"], "Whether two counted judgments agree.")
    measured = _build_choice_field(
        [*YES_CHOICES, "audit"], "It has two counted judgments, and with audit is an audit item."
    )
    voted = _build_text_field("A label that an untainted vote gave it.")
    also = _build_text_field("The label of another such vote.")
    earlier = _build_text_field("Its label in the earlier annotation.")
    sentence = _build_text_field("For a clause, the label of its sentence.")
    worker = serializers.IntegerField(required=False, min_value=1, max_value=limits.MAX_ID, help_text="Who judged it.")
    said = _build_text_field("With worker: the label of their vote.")
    missed = _build_choice_field(YES_CHOICES, "With worker: gold that they missed.")
    since = serializers.DateTimeField(required=False, help_text="Its last counted judgment came no earlier.")
    until = serializers.DateTimeField(required=False, help_text="Its last counted judgment came no later.")
    after = serializers.RegexField(r"^[0-9]{1,18}$", required=False, help_text="From the link to the next page.")
    before = serializers.RegexField(
        rf"^([0-9]{{1,18}}|{END_CURSOR})$", required=False, help_text="Or end, for the last page."
    )


def parse_item_query(parameters: Mapping[str, Any]) -> dict[str, Any]:
    serializer = ItemQuerySerializer(data={name: value for name, value in parameters.items() if value.strip()})
    if not serializer.is_valid():
        name, errors = next(iter(serializer.errors.items()))
        raise UserError(f"The filter {name}: {errors[0][:200]}")
    return dict(serializer.validated_data)
