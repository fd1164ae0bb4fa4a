from dataclasses import asdict
from typing import Any

from crowdgold_core.scoring.agreement import Acc2Scores, AgreementEstimate

DECIMALS = 6  # so that summation order and platform arithmetic change no metric


def serialize_estimate(measure: AgreementEstimate | Acc2Scores) -> dict[str, Any]:
    return round_floats(asdict(measure))


def round_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: round_floats(element) for name, element in value.items()}
    if isinstance(value, list):
        return list(map(round_floats, value))
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value
