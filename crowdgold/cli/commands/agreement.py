import json
from typing import Any

import click

from crowdgold.cli.judgment_files import add_judgment_file_parameters, load_judgment_table

COEFFICIENT_TITLES = {"fleiss_kappa": "Fleiss' kappa", "krippendorff_alpha": "Krippendorff's alpha"}


@click.command("agreement")
@add_judgment_file_parameters
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool, **source: Any) -> None:
    """Measure inter-annotator agreement: Fleiss' kappa, Krippendorff's alpha and ACC>=2.

    The input is a table of item, worker and label, or a CrowdFlower Full report. ACC>=2 is the proportion of items on
    which at least two workers agree.
    """
    from crowdgold_core.scoring.table_agreement import compute_table_agreement

    metrics = compute_table_agreement(load_judgment_table(**source))
    if as_json:
        click.echo(json.dumps(metrics, ensure_ascii=False, indent=2))
        return
    click.echo("{items:,} items, {judgments:,} judgments, {workers:,} workers\n".format_map(metrics))
    for name, title in COEFFICIENT_TITLES.items():
        interval = " (95%: {:.3f} to {:.3f})".format(*bounds) if (bounds := metrics["intervals"][name]) else ""
        click.echo(
            f"{title:22}{_format_statistic(metrics[name])}{interval} {metrics['undefined'].get(name, '')}".rstrip()
        )
    click.echo(f"{'ACC>=2':22}{metrics['acc2_overall']:.2%} of items; {metrics['acc2_mean']:.2%} as a mean over labels")
    width = max(len("label"), *map(len, metrics["labels"]))
    click.echo(f"\n{'label':{width}} {'top of':>9} {'ACC>=2':>9} {'kappa':>9} {'alpha':>9}")
    for label, row in metrics["labels"].items():
        cells = [
            f"{row['top']:,}",
            _format_statistic(metrics["acc2"].get(label), ".2%"),
            *(_format_statistic(row[name]) for name in COEFFICIENT_TITLES),
        ]
        click.echo(" ".join([label.ljust(width), *(cell.rjust(9) for cell in cells)]))
    if confusions := metrics["confused"][:3]:
        pairs = (
            "{} and {}".format(*confusion["labels"]) + f" ({confusion['pairs']:,} pairs)" for confusion in confusions
        )
        click.echo(f"\nMost confused: {'; '.join(pairs)}")


def _format_statistic(value: float | None, format_spec: str = ".3f") -> str:
    return "undefined" if value is None else format(value, format_spec)
