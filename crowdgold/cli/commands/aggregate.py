from dataclasses import replace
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


@click.command("aggregate")
@add_judgment_file_parameters
@click.option(
    "--method",
    type=click.Choice(METHODS),
    default="acc2",
    show_default=True,
    help="acc2: at least two workers agree; majority: majority vote; trust: trust-weighted vote; model: Dawid-Skene.",
)
@gold_option
@threshold_option
@click.option("--leave-ties", is_flag=True, help="Leave ties undecided, as acc2 always does.")
@click.option("--distribution", is_flag=True, help="With --method model, add each label's probability (a soft label).")
@click.option(
    "--top-label/--each-label",
    default=None,
    help="For multi-label judgments: output the best label, or decide each.  [default: each; the best for a"
    " CrowdFlower report with --method trust]",
)
def command(
    method: str, threshold: int, leave_ties: bool, distribution: bool, top_label: bool | None, **source: Any
) -> None:
    """Aggregate a file of judgments into one result per item. Writes CSV: item, label, confidence.

    With --gold, the methods acc2 and trust weight workers by their accuracy on those test questions and exclude
    workers under --threshold. The method model learns from the test questions.
    """
    from crowdgold_core.scoring.aggregation.table_labels import (
        aggregate_by_vote,
        compute_model_distribution,
        filter_trusted_judgments,
        get_model_labels,
    )

    if distribution and method != "model":
        raise click.UsageError("--distribution needs --method model.")
    if top_label and method == "acc2":
        raise click.UsageError("--top-label needs --method majority, trust or model.")
    table = load_judgment_table(**source)
    if top_label is None and table.is_crowdflower_report and table.is_multi_label and method == "trust":
        top_label = True
        click.echo("Each item gets its top label, as in CrowdFlower's own report; --each-label decides each.", err=True)
    table = replace(table, top_label_only=bool(top_label))
    if method == "model":
        probabilities = compute_model_distribution(table, table.judgments)
        verdicts = list(get_model_labels(table, probabilities))
    elif source["gold"] and method != "majority":
        judgments, weights = filter_trusted_judgments(table, threshold)
        if tainted_count := len(table.judgments) - len(judgments):
            click.echo(f"Left out {tainted_count:,} judgments of workers under {threshold}% on the gold.", err=True)
        verdicts = list(aggregate_by_vote(method, table, judgments, weights))
    else:
        verdicts = list(aggregate_by_vote(method, table, table.judgments, table.trust))

    def build_row(index: int) -> list[Any]:
        label, confidence, tied = verdicts[index]
        probability_cells = probabilities[index].astype(float).round(4).tolist() if distribution else []
        return [table.items[index], "" if tied and leave_ties else label, round(confidence, 4), *probability_cells]

    columns = ["item", "label", "confidence", *(f"p_{label}" for label in table.labels if distribution)]
    print_csv(columns, map(build_row, range(len(verdicts))))
    if tie_count := sum(verdict.tied for verdict in verdicts):
        tie_outcome = "no label" if leave_ties else "one of the tied labels; --leave-ties gives them none"
        click.echo(f"{tie_count:,} of {len(verdicts):,} items tie, and got {tie_outcome}.", err=True)
    if unlabelled_count := sum(not verdict.label for verdict in verdicts):
        click.echo(f"{unlabelled_count:,} of {len(verdicts):,} items have too little agreement for a label.", err=True)
