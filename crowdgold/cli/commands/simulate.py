from pathlib import Path
from typing import Any

import click


@click.command("simulate")
@click.argument("name")
@click.option("--truth", required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--workers", type=int, default=20, show_default=True)
@click.option("--spammers", type=int, default=0, help="How many of the workers click at random.")
@click.option(
    "--strategy",
    "strategy_options",
    multiple=True,
    metavar="NAME=COUNT",
    help="How many of the workers follow a cheating strategy: constant, turn, turn-and-quit, watch-trust, dodge,"
    " collude or expire. May be repeated. Prints each strategy's results.",
)
@click.option("--accuracy", type=click.FloatRange(0, 1), default=0.85, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True)
def command(name: str, truth: Path, strategy_options: tuple[str, ...], **crowd: Any) -> None:
    """Run simulated workers through a project. The truth file has the columns text and label, or text and marks."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.selectors.project_status import get_project_status
    from annotation.services.projects import find_project
    from crowdgold.apps.simulation.services.crowd import check_simulation_allowed, simulate_crowd
    from crowdgold.apps.simulation.services.ground_truth import read_ground_truth
    from crowdgold.apps.simulation.services.strategies import parse_strategy_counts
    from crowdgold.cli.progress import display_progress

    strategy_counts = parse_strategy_counts(strategy_options)
    project = find_project(name)
    check_simulation_allowed(project)
    ground_truth = read_ground_truth(project.scheme, truth)
    with display_progress() as progress:
        results = simulate_crowd(project, ground_truth, strategy_counts=strategy_counts, progress=progress, **crowd)
    status = get_project_status(project)
    click.echo(f"{project.name} is {status.name} (simulated). {status.why}".strip())
    for result in results if strategy_counts else ():
        click.echo(
            f"{result.strategy}: {result.tainted_count:,} of {result.worker_count:,} workers tainted,"
            f" {result.hit_count:,} HITs. Items answered without reading: {result.unread_item_count:,},"
            f" of which {result.trusted_unread_item_count:,} are not tainted."
        )
