"""Gives each platform worker a submission and each payment its recipient, and recomputes what is committed.

The rules of the ledger are repeated here, so that the migration's result does not change with them.
"""

import math
import sys
from collections import defaultdict
from datetime import datetime, timedelta
from decimal import ROUND_UP, Decimal
from typing import Any

from django.db import migrations
from django.db.models import Sum
from django.utils import timezone

ZERO = Decimal(0)
STATUS_BY_EXIT = {"": "active", "completed": "completed", "screened_out": "screened_out"}


def add_fee(amount: Decimal, entrance: Any) -> Decimal:
    fee = amount * entrance.fee_percent / 100 * (100 + entrance.vat_percent) / 100
    return (amount + fee).quantize(Decimal("0.000001"), ROUND_UP)


def compute_commitment(submission: Any) -> Decimal:
    entrance = submission.entrance
    rewards = {"active": entrance.base_reward, "completed": entrance.base_reward}
    rewards["screened_out"] = entrance.screen_out_reward
    covered_cost = max(rewards.get(submission.status, ZERO), min(submission.covered_pay, entrance.base_reward))
    return add_fee(covered_cost + submission.earned - submission.covered_pay, entrance)


def compute_expiry(project: Any, entrance: Any, last_active_at: datetime) -> datetime | None:
    if entrance.kind != "prolific":
        return None
    estimated_minutes = float(entrance.base_reward) * 10
    minutes = max(60, 2 + 2 * estimated_minutes + 2 * math.sqrt(estimated_minutes), project.lease_minutes)
    return last_active_at + timedelta(minutes=min(minutes, 30 * 24 * 60))


def create_submission(apps: Any, project: Any, worker: Any) -> Any:
    entrance, hits = worker.entrance, worker.hit_set.all()
    submitted_hits = list(hits.filter(state="submitted").order_by("submitted_at", "pk"))
    last_active_at = max([worker.joined_at, *(hit.submitted_at or hit.leased_at for hit in hits)])
    expires_at = compute_expiry(project, entrance, last_active_at)
    status = STATUS_BY_EXIT.get(worker.exit, "returned")
    if status == "active" and (not worker.platform_id or (expires_at and expires_at <= timezone.now())):
        status = "timed_out" if worker.platform_id else "returned"
        worker.exit, worker.left = "no_work", True
        worker.save(update_fields=["exit", "left"])
    submission = apps.get_model("annotation", "PlatformSubmission").objects.create(
        project=project,
        worker=worker,
        entrance=entrance,
        status=status,
        started_at=worker.joined_at,
        expires_at=expires_at,
        hit_count=len(submitted_hits),
        earned=worker.earned,
        covered_pay=sum((hit.pay for hit in submitted_hits[: entrance.hits_covered]), ZERO),
    )
    worker.payments.update(submission=submission)
    for hit in hits.filter(state__in=["open", "expired"], cost__gt=0):
        hit.cost = add_fee(hit.pay, entrance)
        hit.save(update_fields=["cost"])
    return submission


def convert_project(apps: Any, queue: Any) -> None:
    project = queue.project
    platform_workers = project.workers.filter(entrance__kind__in=["prolific", "platform"])
    workers = list(platform_workers.prefetch_related("entrance").order_by("pk"))
    committed = sum((compute_commitment(create_submission(apps, project, worker)) for worker in workers), ZERO)
    leases = project.hits.filter(state__in=["open", "expired"])
    direct_hits = project.hits.filter(state="submitted").exclude(worker__in=platform_workers)
    committed += leases.aggregate(total=Sum("cost"))["total"] or ZERO
    committed += direct_hits.aggregate(total=Sum("pay"))["total"] or ZERO
    queue.committed = committed
    queue.save(update_fields=["committed"])
    if project.budget is not None and committed > project.budget:
        report_overrun(apps, project, committed)


def report_overrun(apps: Any, project: Any, committed: Decimal) -> None:
    apps.get_model("annotation", "BudgetOverrun").objects.create(project=project, committed=committed)
    details = {"committed": f"{committed:.2f}", "budget": str(project.budget)}
    apps.get_model("accounts", "AuditEvent").objects.create(
        action="budget.overrun-found", project_id=project.pk, details=details
    )
    print(
        f"{project.name}: an earlier version spent or reserved {committed:.2f} {project.currency} with fees, which is"
        f" over the budget of {project.budget}. No more work is bought until the budget is raised.",
        file=sys.stderr,
    )


def store_recipients(apps: Any) -> None:
    payment_model = apps.get_model("annotation", "Payment")
    payments = payment_model.objects.filter(worker__user__isnull=False)
    ids_by_recipient = defaultdict(list)
    for payment_id, platform_id, name in payments.values_list("pk", "worker__platform_id", "worker__name"):
        ids_by_recipient[platform_id or name].append(payment_id)
    for recipient, payment_ids in ids_by_recipient.items():
        payment_model.objects.filter(pk__in=payment_ids).update(recipient=recipient)


def convert_ledger(apps: Any, schema_editor: Any) -> None:
    # Prolific always charges a fee, so the old default of 0 means that none was stated.
    unstated_fees = apps.get_model("annotation", "Entrance").objects.filter(kind="prolific", fee_percent=0)
    unstated_fees.update(fee_percent=Decimal("42.8"), vat_percent=Decimal(20))
    for queue in apps.get_model("annotation", "Queue").objects.select_related("project").order_by("pk"):
        convert_project(apps, queue)
    store_recipients(apps)
    if schema_editor.connection.vendor == "postgresql":
        # A restore migrates in one transaction, and a table with pending constraint checks cannot be altered.
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("annotation", "0007_platform_submissions")]

    operations = [migrations.RunPython(convert_ledger)]
