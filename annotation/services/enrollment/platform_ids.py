"""Parses the ids that a platform adds to a join link."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from annotation.models import Entrance
from annotation.services.pay import prolific
from crowdgold_core.exceptions import UserError

# The id is written to CSV payout files, so it must not start like a formula or contain a separator.
PLATFORM_ID_PATTERN = re.compile(r"[A-Za-z0-9][\w.@:-]{0,99}", re.ASCII)


class PlatformIds(NamedTuple):
    participant_id: str = ""
    study_id: str = ""
    session_id: str = ""


def parse_platform_ids(entrance: Entrance, query: Mapping[str, Any]) -> PlatformIds:
    """Return the validated ids in `query`, which are blank where the entrance's kind has none."""
    if entrance.kind == Entrance.Kind.PROLIFIC:
        parameters = (prolific.PARTICIPANT_PARAMETER, prolific.STUDY_PARAMETER, prolific.SESSION_PARAMETER)
        return PlatformIds(*(_parse_prolific_id(query, parameter) for parameter in parameters))
    if not entrance.is_platform:
        return PlatformIds()
    participant_id = query.get(entrance.id_parameter, "").strip()
    if not PLATFORM_ID_PATTERN.fullmatch(participant_id):
        raise UserError(f"This link lacks a usable id in {entrance.id_parameter}. Open the study from the platform.")
    return PlatformIds(participant_id)


def _parse_prolific_id(query: Mapping[str, Any], parameter: str) -> str:
    value: str = query.get(parameter, "").strip().lower()
    if not prolific.is_valid_id(value):
        raise UserError(
            f"{parameter} in this link must be a Prolific id of 24 hexadecimal digits. Open the study from Prolific."
            " If you lead the study, try it through an invitation instead."
        )
    return value
