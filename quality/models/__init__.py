from quality.models.crowd_model import Fit, Prior
from quality.models.dashboards import Dashboard
from quality.models.gold_changes import GoldChange
from quality.models.pilots import MainJob, Pilot, Remark, Round
from quality.models.results import ImportedGold, Result, Ruling, WithdrawnRuling
from quality.models.review_flags import Doubt

__all__ = [
    "Dashboard",
    "Doubt",
    "Fit",
    "GoldChange",
    "ImportedGold",
    "MainJob",
    "Pilot",
    "Prior",
    "Remark",
    "Result",
    "Round",
    "Ruling",
    "WithdrawnRuling",
]
