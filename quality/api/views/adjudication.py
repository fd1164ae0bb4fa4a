from functools import cached_property
from typing import Any

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import ProjectAPIView
from annotation.models import Item
from annotation.models.projects import MAX_JUDGMENTS
from annotation.services.gold.label_files import parse_labels
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import build_label_answer
from quality.selectors.adjudication_queue import get_adjudication_items
from quality.services.adjudication import adjudications, review_flags
from quality.services.adjudication.cases import get_adjudication_case
from quality.services.adjudication.previews import describe_adjudication_effects, describe_withdrawal_effects

CONFIRMED_HELP = "If false, a request that would change gold saves nothing and gets status 409 with its effects."


def build_marks_field(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.DictField(), max_length=limits.MAX_MARKS, **options)


class AdjudicationItemSerializer(serializers.ModelSerializer):
    doubt = serializers.CharField(source="doubt.reason", allow_null=True, help_text="Null for a plain split.")

    class Meta:
        model = Item
        fields = ["id", "text", "ranges", "genre", "target", "doubt"]


class ReviewFlagsSerializer(serializers.Serializer):
    items = serializers.ListField(child=serializers.IntegerField(min_value=1, max_value=limits.MAX_ID), write_only=True)
    reason = serializers.CharField(max_length=limits.MAX_NOTE_LENGTH, write_only=True)
    added = serializers.IntegerField(read_only=True)


class CaseJudgmentSerializer(serializers.Serializer):
    name = serializers.CharField()
    trust = serializers.FloatField(allow_null=True)
    answer = build_marks_field()
    tainted = serializers.BooleanField()
    counted = serializers.BooleanField()


class UnresolvedTieSerializer(serializers.Serializer):
    words = serializers.CharField()
    layer = serializers.CharField()
    attribute = serializers.CharField()
    values = serializers.ListField(child=serializers.CharField())


class AdjudicationCaseSerializer(serializers.Serializer):
    item = AdjudicationItemSerializer()
    decided = serializers.CharField(help_text="How; empty if it is not.")
    answer = build_marks_field(help_text="The item's answer, or else the marks that are agreed.")
    reason = serializers.CharField(help_text="Why it waits for a lead, where its own votes do not show that.")
    gold = serializers.ListField(
        child=build_marks_field(), help_text="The answers of the gold that it is or duplicates."
    )
    ties = UnresolvedTieSerializer(many=True)
    judgments = CaseJudgmentSerializer(many=True)
    stamp = serializers.CharField(help_text="Of the ruling; empty if there is none.")


class AdjudicationSerializer(serializers.Serializer):
    label = serializers.CharField(required=False, help_text="Or give `answer`.")  # type: ignore[assignment]
    answer = build_marks_field(required=False)
    replaces = serializers.CharField(required=False, allow_blank=True, help_text="Refuse unless this is the stamp.")
    confirmed = serializers.BooleanField(default=True, help_text=CONFIRMED_HELP)


class WithdrawalQuerySerializer(serializers.Serializer):
    confirmed = serializers.BooleanField(default=True, help_text=CONFIRMED_HELP)


class UnconfirmedEffectsSerializer(serializers.Serializer):
    detail = serializers.CharField()
    effects = serializers.ListField(
        child=serializers.CharField(), help_text="A line for each project whose gold changes."
    )


class JudgmentRequestSerializer(serializers.Serializer):
    count = serializers.IntegerField(min_value=1, max_value=MAX_JUDGMENTS, default=1)


@extend_schema(tags=["disagreements"])
class AdjudicationQueueView(ProjectAPIView):
    def get_serializer_class(self) -> Any:
        return ReviewFlagsSerializer if self.request.method == "POST" else AdjudicationItemSerializer

    @extend_schema(operation_id="disagreements_list", responses=AdjudicationItemSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        """List the items in the adjudication queue."""
        paginator: Any = self.paginator
        offset, backwards, position = paginator.decode_cursor(request) or (0, False, None)
        cursor = None if position is None else int(position)
        items = get_adjudication_items(
            self.project, offset + paginator.get_page_size(request) + 1, cursor, forwards=not backwards
        )
        return self.build_paginated_response(items.select_related("doubt"))

    def post(self, request: Request, project_id: int) -> Response:
        """Add items to the queue, although the crowd agreed on them."""
        data = self.validate_body()
        return Response({"added": review_flags.flag_items(self.project, data["items"], data["reason"], self.user)})


class BaseAdjudicationView(ProjectAPIView):
    @cached_property
    def item(self) -> Item:
        return get_object_or_404(self.project.items, pk=self.kwargs["item_id"])

    def build_case_response(self) -> Response:
        case = get_adjudication_case(self.project, self.project.items.get(pk=self.item.pk))
        fields = {
            "item": case.item,
            "decided": case.outcome.how,
            "answer": msgspec.to_builtins(case.start),
            "reason": case.queue_reason,
            "gold": case.gold.answers if case.gold else [],
            "ties": case.ties,
            "judgments": [
                judgment._replace(answer=msgspec.to_builtins(judgment.answer)) for judgment in case.judgments
            ],
            "stamp": case.stamp,
        }
        return Response(AdjudicationCaseSerializer(fields).data)


@extend_schema(tags=["disagreements"])
class AdjudicationCaseView(BaseAdjudicationView):
    serializer_class = AdjudicationCaseSerializer

    def get(self, request: Request, project_id: int, item_id: int) -> Response:
        """Get any item with each worker's answer."""
        return self.build_case_response()


def _build_confirmation_response(effects: list[str]) -> Response:
    detail = "This changes gold, so nothing was saved. Repeat the request with `confirmed` set to true."
    return Response({"detail": detail, "effects": effects}, status=409)


@extend_schema(tags=["disagreements"], responses={200: AdjudicationCaseSerializer, 409: UnconfirmedEffectsSerializer})
class AdjudicationView(BaseAdjudicationView):
    serializer_class = AdjudicationSerializer

    def put(self, request: Request, project_id: int, item_id: int) -> Response:
        """Adjudicate the item. The adjudication overrides the workers' judgments, and corrects gold that differs from
        it.
        """
        item, data, scheme = self.item, self.validate_body(), self.project.scheme
        if ("label" in data) == ("answer" in data):
            raise UserError("Give either a label or an answer.")
        answer = (
            data["answer"] if "answer" in data else build_label_answer(scheme, *parse_labels(data["label"], scheme))
        )
        if not data["confirmed"] and (effects := describe_adjudication_effects(self.project, item, answer)):
            return _build_confirmation_response(effects)
        adjudications.adjudicate_item(self.project, item.pk, answer, self.user, replaces=data.get("replaces"))
        return self.build_case_response()

    @extend_schema(parameters=[WithdrawalQuerySerializer])
    def delete(self, request: Request, project_id: int, item_id: int) -> Response:
        """Withdraw the adjudication. Gold that it corrected is restored."""
        query = WithdrawalQuerySerializer(data=request.query_params.dict())
        query.is_valid(raise_exception=True)
        if not query.validated_data["confirmed"] and (effects := describe_withdrawal_effects(self.project, self.item)):
            return _build_confirmation_response(effects)
        adjudications.withdraw_adjudication(self.project, self.item.pk, self.user)
        return self.build_case_response()


@extend_schema(tags=["disagreements"], responses={200: AdjudicationCaseSerializer})
class JudgmentRequestView(BaseAdjudicationView):
    serializer_class = JudgmentRequestSerializer

    def post(self, request: Request, project_id: int, item_id: int) -> Response:
        """Request more judgments."""
        adjudications.request_more_judgments(self.project, self.item.pk, self.validate_body()["count"], self.user)
        return self.build_case_response()

    def delete(self, request: Request, project_id: int, item_id: int) -> Response:
        """Cancel one requested judgment that has not been assigned to a worker."""
        adjudications.cancel_requested_judgments(self.project, self.item.pk, 1, self.user)
        return self.build_case_response()
