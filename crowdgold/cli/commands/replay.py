from typing import Any

import click

from crowdgold.cli.judgment_files import (
    add_judgment_file_parameters,
    gold_option,
    load_judgment_table,
    print_csv,
    threshold_option,
)
from crowdgold_core.scoring.aggregation import METHODS
from crowdgold_core.scoring.policies.adaptive import AdaptivePolicy
from crowdgold_core.scoring.policy_names import POLICIES


@click.command("replay")
@add_judgment_file_parameters
@click.option(
    "--policy",
    type=click.Choice([*POLICIES, "majority"]),
    default="default",
    show_default=True,
    help="paper (Tafreshi and Diab's procedure) stops a worker as soon as they are under --threshold.",
)
@click.option("--seed", type=int, default=1, show_default=True)
@gold_option
@threshold_option
@click.option(
    "--method", type=click.Choice(METHODS), help="Aggregation method.  [default: model for adaptive, else acc2]"
)
@click.option(
    "--judgments",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="Judgments per item. Ignored by the adaptive policy.",
)
@click.option("--allowance", type=click.FloatRange(1, 100), help="Adaptive: mean judgments per item.")
@click.option(
    "--sure-at",
    type=click.IntRange(50, 100),
    default=AdaptivePolicy.sure_at,
    help="Adaptive: confidence threshold in percent.",
)
@click.option("--cap", type=click.IntRange(1), default=AdaptivePolicy.cap, help="Adaptive: maximum judgments per item.")
@click.option(
    "--audit-percent",
    type=click.IntRange(0, 100),
    default=AdaptivePolicy.audit_percent,
    help="Adaptive: percent of items kept at three judgments.",
)
def command(policy: str, seed: int, method: str | None, judgments: int, threshold: int, **rest: Any) -> None:
    """Run a policy on recorded judgments, in a seeded order. Writes CSV: item, label, confidence, judgments.

    The last column counts every judgment collected, even if tainted. Test questions have their own rows.
    The policy `majority` is a baseline: the majority vote of --judgments judgments.
    """
    from crowdgold_core.scoring.replay import replay_policy

    adaptive = AdaptivePolicy(**{name: rest.pop(name) for name in ("allowance", "sure_at", "cap", "audit_percent")})
    table = load_judgment_table(**rest, everything=True)
    result = replay_policy(
        table, policy, seed, judgments=judgments, adaptive=adaptive, method=method, threshold=threshold
    )
    rows = zip(table.items, result.verdicts, result.bought, strict=True)
    columns = ["item", "label", "confidence", "judgments"]
    print_csv(
        columns,
        ([item, verdict.label, round(verdict.confidence, 4), judgment_count] for item, verdict, judgment_count in rows),
    )
    paid_judgment_count = sum(result.bought)
    click.echo(
        f"Bought {paid_judgment_count:,} of {len(table.judgments):,} judgments,"
        f" {paid_judgment_count / len(table.items):.2f} an item:"
        f" {result.on_gold:,} on gold and {result.tainted:,} tainted. Stopped {result.stopped:,} of"
        f" {result.workers:,} workers."
        f" {sum(not verdict.label for verdict in result.verdicts):,} items have no label"
        f" and {sum(verdict.tied for verdict in result.verdicts):,} tie.",
        err=True,
    )
