"""Creates, renews and revokes join links, which the `Entrance` model stores."""

import secrets
from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.urls import reverse

from annotation.models import CompletionStatus, Entrance, Project
from annotation.money import CENT
from annotation.selectors.gold_balance import get_constant_answer_risk
from annotation.services.assignment.lock import lock_project
from annotation.services.pay import prolific
from annotation.services.projects import update_project_settings
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.secrets import generate_secret, hash_secret
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError

COMMON_TERMS = ("kind", "note", "max_uses", "consent")
FEE_TERMS = ("fee_percent", "vat_percent")
PLATFORM_TERMS = (
    *("id_parameter", "exit_url", "base_reward", "hits_covered", "screen_out_reward", "time_limit_minutes"),
    *FEE_TERMS,
)
MAX_CODE_LENGTH = 100
MAX_COVERED_HITS = 10**6


def create_join_link(project: Project, actor: User | None, **terms: Any) -> tuple[Entrance, str]:
    """Create a join link with `terms`, and return it with its URL path, which cannot be recovered later.

    Any kind other than an invitation makes the project's crowd public.
    """
    terms = {name: value for name, value in terms.items() if value is not None}
    if terms.get("kind") == Entrance.Kind.PROLIFIC and "fee_percent" not in terms:
        terms = {"fee_percent": prolific.MAX_FEE_PERCENT, "vat_percent": prolific.VAT_PERCENT, **terms}
    hits_covered = terms.pop("hits_covered", None)
    entrance = Entrance(project=project, **terms)
    if entrance.is_platform:
        entrance.hits_covered = (
            _compute_default_covered_hits(entrance.base_reward, project.pay) if hits_covered is None else hits_covered
        )
        _prepare_platform_terms(entrance)
    else:
        entrance = Entrance(project=project, **{name: terms[name] for name in COMMON_TERMS if name in terms})
    with lock_project(project.pk):
        if entrance.kind != Entrance.Kind.INVITATION:
            if not project.gold_in_use.exists():
                raise UserError("Strangers can be trusted only through gold, and this project has none yet.")
            if risk := get_constant_answer_risk(project):
                raise UserError(f"This project cannot take a public link yet. {risk}")
            update_project_settings(project, actor, crowd=Project.Crowd.PUBLIC.value)
        return entrance, _issue_link_path(entrance, actor, "entrance.created")


def _compute_default_covered_hits(reward: Decimal, pay: Decimal) -> int:
    """Return how many HITs at `pay` the base `reward` covers by default, so that no HIT is paid again as a bonus."""
    return min(int(reward // pay), MAX_COVERED_HITS) if pay else 0


def _prepare_platform_terms(entrance: Entrance) -> None:
    """Validate the platform terms of `entrance`, and fill in Prolific's parameters and any missing completion codes."""
    if entrance.kind == Entrance.Kind.PROLIFIC:
        entrance.id_parameter, entrance.exit_url = prolific.PARTICIPANT_PARAMETER, prolific.COMPLETION_URL
        _validate_prolific_rewards(entrance)
    if not entrance.id_parameter:
        raise UserError("Name the URL parameter in which the platform passes a worker's id.")
    try:
        URLValidator(["http", "https"])(entrance.exit_url.replace("{code}", "CODE") or prolific.COMPLETION_URL)
    except ValidationError:
        raise UserError("The address to return to must start with https://, and may have {code} in it.") from None
    if entrance.screen_out_reward > entrance.base_reward:
        raise UserError("The reward for being screened out cannot be more than the base reward.")
    if entrance.hits_covered and not entrance.base_reward:
        raise UserError("A base reward of nothing cannot cover any HITs.")
    if unknown_statuses := entrance.codes.keys() - set(CompletionStatus.values):
        raise UserError(
            f"There is no ending {min(unknown_statuses)!r}. There are: {', '.join(CompletionStatus.values)}."
        )
    entrance.codes = {
        status: entrance.codes.get(status, "").strip() or secrets.token_hex(4).upper()
        for status in CompletionStatus.values
    }
    if any(len(code) > MAX_CODE_LENGTH for code in entrance.codes.values()):
        raise UserError(f"A code may have {MAX_CODE_LENGTH} characters at most.")
    _validate_distinct_codes(entrance.codes)


def _validate_prolific_rewards(entrance: Entrance) -> None:
    prolific.validate_currency(entrance.project.currency)
    if not entrance.base_reward:
        raise UserError("Give the study's reward on Prolific as the base reward, or its HITs would be paid twice.")
    for name, reward in (("base_reward", entrance.base_reward), ("screen_out_reward", entrance.screen_out_reward)):
        if reward % CENT:
            raise UserError(f"Prolific pays whole cents, so `{name}` cannot be {reward.normalize():f}.")


def _validate_distinct_codes(codes: dict[str, str]) -> None:
    """Raise `UserError` if two completion statuses share a code.

    A platform takes one action per code, so it would pay both alike.
    """
    statuses_by_code: dict[str, str] = {}
    for status, code in codes.items():
        first_status = statuses_by_code.setdefault(code.casefold(), status)
        if first_status != status:
            raise UserError(
                f"The endings {first_status!r} and {status!r} both have the code {code!r}. They must differ."
            )


def renew_join_link(entrance: Entrance, actor: User | None) -> str:
    """Return a new URL path for `entrance`, with the same terms. The old path stops working."""
    entrance.revoked = False
    return _issue_link_path(entrance, actor, "entrance.renewed")


def _issue_link_path(entrance: Entrance, actor: User | None, action: str) -> str:
    secret, entrance.digest = generate_secret()
    # Saving every field of a stored entrance could undo a concurrent change of its fees.
    entrance.save(update_fields=["digest", "revoked"] if entrance.pk else None)
    audit.record_event(actor, action, entrance.project_id, entrance=entrance.pk, kind=entrance.kind)
    query_by_kind = {
        Entrance.Kind.PROLIFIC.value: prolific.STUDY_URL_QUERY,
        Entrance.Kind.PLATFORM.value: f"?{entrance.id_parameter}=",
    }
    return reverse("join", args=[secret]) + query_by_kind.get(entrance.kind, "")


def find_join_link(secret: str) -> Entrance | None:
    return Entrance.objects.select_related("project").filter(digest=hash_secret(secret)).first()


def revoke_join_link(entrance: Entrance, actor: User | None) -> None:
    """Disable `entrance`. Workers who have already joined can continue."""
    entrance.revoked = True
    entrance.save(update_fields=["revoked"])
    audit.record_event(actor, "entrance.revoked", entrance.project_id, entrance=entrance.pk)
