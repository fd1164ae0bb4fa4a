from annotation.models.drafts import Draft
from annotation.models.items import Gold, Item
from annotation.models.join_links import CompletionStatus, Entrance
from annotation.models.payouts import BudgetOverrun, Payment, Payout
from annotation.models.projects import Project, Queue, SchemeVersion
from annotation.models.submissions import PlatformSubmission
from annotation.models.work import Feedback, Hit, Judgment, Recount
from annotation.models.workers import ErasedIdentity, Worker

__all__ = [
    "BudgetOverrun",
    "CompletionStatus",
    "Draft",
    "Entrance",
    "ErasedIdentity",
    "Feedback",
    "Gold",
    "Hit",
    "Item",
    "Judgment",
    "Payment",
    "Payout",
    "PlatformSubmission",
    "Project",
    "Queue",
    "Recount",
    "SchemeVersion",
    "Worker",
]
