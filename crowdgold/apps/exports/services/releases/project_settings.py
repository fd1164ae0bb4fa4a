"""A project's settings and history, as a release records them."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.db.models import Count, Max, Min

from annotation.models import Hit, Project, Queue
from annotation.services.pay.rates import compute_hourly_rate
from corpus.models import Segment
from crowdgold_core.formats.releases import record
from quality.metrics.reference_annotation import get_reference_annotation

COPIED_FIELDS = ("name", "unit", "policy", "rule", "judgments", "threshold", "scheme_version", "simulated")


def build_release_settings(project: Project, directory_names: Mapping[int, str]) -> record.ReleaseSettings:
    """Return the settings record of `project`. `directory_names` is keyed by project id. Call it within a snapshot."""
    corpus, adaptive, queue = project.corpus, project.adaptive, Queue.objects.get(project=project)
    copied_values: dict[str, Any] = {name: getattr(project, name) for name in COPIED_FIELDS}
    clause_origins = _count_clause_origins(project)
    label_attribute = project.scheme.label_attribute
    return record.ReleaseSettings(
        **copied_values,
        corpus=corpus.name,
        language=corpus.language,
        splitter=corpus.splitter if Segment.Origin.SPLITTER in clause_origins else "",
        items=project.items.filter(document__isnull=False).count(),
        source=directory_names[project.source_id] if project.source_id else None,
        adaptive=record.ReleaseAdaptiveSettings(**vars(adaptive)) if adaptive else None,
        earlier=get_reference_annotation(project),
        pay=_build_pay(project),
        unfinished=max(0, queue.items - queue.finished),
        clause_origins=clause_origins,
        paper_layout=not (label_attribute and label_attribute.multiple),
    )


def _count_clause_origins(project: Project) -> dict[Any, int]:
    if project.unit != Project.Unit.CLAUSE:
        return {}
    groups = project.items.filter(segment__isnull=False).values_list("segment__origin").annotate(Count("pk"))
    return dict(sorted(groups))


def _build_pay(project: Project) -> record.ReleasePay | None:
    """Record what people's submitted HITs paid, since `project.pay` may have changed since."""
    submitted_hits = project.hits.filter(state=Hit.State.SUBMITTED, worker__simulated=False)
    pay = submitted_hits.aggregate(min=Min("pay"), max=Max("pay"))
    if pay["min"] is None:
        return None
    rate = compute_hourly_rate(project)
    return record.ReleasePay(
        hit=_format_amount(pay["min"]),
        currency=project.currency,
        hourly=str(rate.hourly) if rate else None,
        max_hit=_format_amount(pay["max"]) if pay["max"] != pay["min"] else "",
        base_reward=project.submissions.filter(hit_count__gt=0, entrance__base_reward__gt=0).exists(),
    )


def _format_amount(amount: Decimal) -> str:
    return f"{amount.normalize():f}"
