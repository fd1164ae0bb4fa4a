import json
from pathlib import Path

import click

from benchmarks.http_clients import describe_machine
from benchmarks.side_by_side.crowdgold_workload import measure_crowdgold
from benchmarks.side_by_side.peers import measure_peer
from benchmarks.side_by_side.table import CROWDGOLD_NAME, format_table

VENV_PATH_TYPE = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.option("--potato", type=VENV_PATH_TYPE, envvar="POTATO_VENV", show_envvar=True)
@click.option("--label-studio", type=VENV_PATH_TYPE, envvar="LS_VENV", show_envvar=True)
@click.option("--doccano", type=VENV_PATH_TYPE, envvar="DOCCANO_VENV", show_envvar=True)
@click.option(
    "--rows", "sizes", type=click.IntRange(2_000), multiple=True, default=[17_220, 172_200], show_default=True
)
@click.option("--seconds", default=20.0, show_default=True, help="Of each load.")
def main(
    potato: Path | None, label_studio: Path | None, doccano: Path | None, sizes: list[int], seconds: float
) -> None:
    """Run the same workload on Crowdgold and on each peer whose virtual environment is given, sequentially.

    ../shared/peers/README.md explains how to install the peers. Tables go to standard output, and raw results to
    standard error.
    """
    venvs = {"Potato": potato, "Label Studio": label_studio, "doccano": doccano}
    click.echo(describe_machine())
    for row_count in sizes:
        results = {}
        for name in [CROWDGOLD_NAME, *filter(venvs.get, venvs)]:
            venv = venvs.get(name)
            results[name] = (
                measure_peer(name, venv, row_count, seconds) if venv else measure_crowdgold(row_count, seconds)
            )
            click.echo(json.dumps(results[name]), err=True)
        click.echo("\n".join(["", *format_table(results)]))


main()
