from pathlib import Path

import click

from crowdgold_core.scoring.splits import DEFAULT_SEED, MAX_SEED

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SEED_RANGE = click.IntRange(0, MAX_SEED)

sentences_argument = click.argument("sentences", type=EXISTING_FILE)
clauses_option = click.option("--clauses", type=EXISTING_FILE, help="Labelled clauses of those sentences.")
language_option = click.option(
    "--language", metavar="CODE", default="", help="Such as en or it. Default: English, if it is detected."
)
encoders_option = click.option(
    "--encoders",
    metavar="NAMES",
    default="",
    help="Hugging Face names or directories, comma-separated; none for n-gram and tag features only. "
    "Default: two that suit the language, if the encoders extra is installed.",
)


@click.command("train")
@sentences_argument
@clauses_option
@click.option("--out", metavar="MODEL", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--seed", type=SEED_RANGE, metavar="N", default=DEFAULT_SEED, show_default=True, help="Seed of the 80/10/10 split."
)
@language_option
@encoders_option
def command(sentences: Path, clauses: Path | None, out: Path, seed: int, language: str, encoders: str) -> None:
    """Train a text classifier on an exported corpus, or on any table of text and label."""
    import os

    from classifier.dataset_reader import read_dataset
    from classifier.evaluation.tables import format_model_summary
    from classifier.model_file import write_model
    from classifier.training import train_model
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.exceptions import UserError

    # Validate `out` before training, which takes minutes.
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise UserError(f"{out.parent} is not a folder that the model can be written to.")
    if out.exists() and any(out.samefile(path) for path in (sentences, clauses) if path):
        raise UserError(f"{out} is the training data. Name another file for the model.")
    dataset = read_dataset(sentences, clauses, language=language)
    with display_progress() as progress:
        model = train_model(dataset, seed=seed, encoders=encoders, progress=progress).model
    write_model(model, out)
    for note in model.card.notes:
        click.echo(note, err=True)
    for line in format_model_summary(model.card):
        click.echo(line)
    click.echo(f"Wrote {out}.", err=True)
