"""The onboarding checklist of a new project, and the link from a finished one to its clause project."""

import math
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse

from annotation.models import Project
from annotation.services.assignment.budget import REAL_ITEMS_PER_HIT
from crowdgold_core.scoring.trust import HIT_SIZE
from crowdgold_core.ui.formatting import format_count
from quality.dashboards.alert_context import AlertAction, AlertContext

SUGGESTED_GOLD_COUNT = 30


class OnboardingStep(NamedTuple):
    title: str
    text: str
    action: AlertAction
    done: bool = False


def get_onboarding_steps(context: AlertContext) -> list[OnboardingStep]:
    """Return the onboarding checklist, which is empty once the project has paid judgments."""
    project = context.project
    if not context.unfinished or context.queue.bought or project.demo:
        return []
    guidelines_action = context.build_action("Read and edit", "project-scheme")
    invite_action = context.build_action("Make a link", "project-entrances")
    return [
        OnboardingStep("Check the labels and guidelines", "They are all that annotators are told.", guidelines_action),
        OnboardingStep(
            "Add gold", _describe_gold_step(context), context.build_action("Add gold", "project-gold"), context.gold > 0
        ),
        OnboardingStep(
            "Invite annotators",
            "Colleagues come by invitation, a crowd by a public link or from Prolific.",
            invite_action,
            project.entrances.filter(revoked=False).exists(),
        ),
    ]


def get_clause_project_url(context: AlertContext) -> str:
    """Return the URL of the form that creates this project's clause project.

    Return an empty string if it cannot have one yet.
    """
    project = context.project
    has_clauses = project.corpus.is_english or project.corpus.clause_count
    is_eligible = project.unit == Project.Unit.SENTENCE and project.scheme.labels and has_clauses
    # A project that has only imported judgments is not offered a clause project.
    if (
        not (is_eligible and context.figures and context.figures["agreed"] and project.hits.exists())
        or project.dependents.exists()
    ):
        return ""
    query = {"corpus": project.corpus_id, "unit": "clause", "source": project.pk, "name": f"{project.name} clauses"}
    return f"{reverse('project-new')}?{urlencode(query)}"


def _describe_gold_step(context: AlertContext) -> str:
    if not context.gold:
        return (
            "Test questions: items with a known answer, hidden in every HIT (a worker's set of five items). "
            f"Start with {SUGGESTED_GOLD_COUNT}; colleagues can do without."
        )
    text = f"The pool has {format_count(context.gold, 'item')}."
    if context.project.crowd == Project.Crowd.PUBLIC and (hit_count := context.gold - HIT_SIZE) > 0:
        worker_count = math.ceil(context.queue.items / REAL_ITEMS_PER_HIT / hit_count) * context.project.judgments
        text += (
            f" That lasts a worker {format_count(hit_count, 'HIT')}, so the job needs about"
            f" {worker_count:,} workers or more."
        )
    return text
