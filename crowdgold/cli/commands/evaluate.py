from pathlib import Path

import click

from crowdgold.cli.commands.train import (
    SEED_RANGE,
    clauses_option,
    encoders_option,
    language_option,
    sentences_argument,
)
from crowdgold_core.scoring.splits import DEFAULT_SEED


@click.command("evaluate")
@sentences_argument
@clauses_option
@click.option(
    "--seed",
    "seeds",
    type=SEED_RANGE,
    metavar="N",
    multiple=True,
    default=[DEFAULT_SEED],
    help="Seed of the train/dev/test split. Repeat it for a mean over seeds.",
)
@language_option
@encoders_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    sentences: Path, clauses: Path | None, seeds: tuple[int, ...], language: str, encoders: str, as_json: bool
) -> None:
    """Evaluate Crowdgold's classifier and the baselines on a held-out 10% test set.

    The baselines, and Tables 5, 6 and 7 of the output, follow Tafreshi and Diab (LREC 2018).
    """
    import msgspec

    from classifier.dataset_reader import read_dataset
    from classifier.evaluation.comparison import evaluate_systems
    from classifier.evaluation.tables import format_evaluation_tables, format_mean_tables
    from crowdgold.cli.progress import display_progress

    dataset = read_dataset(sentences, clauses, language=language)
    with display_progress() as progress:
        evaluations = [
            evaluate_systems(dataset, seed, encoders=encoders, progress=progress) for seed in dict.fromkeys(seeds)
        ]
    for note in evaluations[0].model.notes:
        click.echo(note, err=True)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(evaluations if evaluations[1:] else evaluations[0])))
        return
    click.echo("\n\n".join("\n".join(format_evaluation_tables(evaluation)) for evaluation in evaluations))
    if evaluations[1:]:
        click.echo("\n".join(format_mean_tables(evaluations)))
