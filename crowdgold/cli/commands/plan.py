import json
from dataclasses import replace
from typing import Any

import click


@click.command("plan")
@click.argument("name")
@click.option("--workers", type=int, help="Total number of workers. Default: those who have worked, or 20.")
@click.option("--accuracy", type=int, help="Assumed worker accuracy in percent, until it is measured. Default: 80.")
@click.option("--seconds", type=int, help="Assumed time per HIT (batch of items), until it is measured. Default: 30.")
@click.option("--gold/--no-gold", default=None, help="Whether workers get test questions (gold).")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(name: str, as_json: bool, **given: Any) -> None:
    """Forecast a project's cost, time and accuracy under each policy, with ranges."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import find_project
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.ui.formatting import duration, money, number, percent
    from quality.services.planning import compute_plan, get_default_assumptions
    from quality.tasks.planning import store_plan

    project = find_project(name)
    assumptions = replace(
        get_default_assumptions(project), **{key: value for key, value in given.items() if value is not None}
    )
    with display_progress() as progress:
        forecast = compute_plan(project, assumptions, progress)
    store_plan(project, assumptions, forecast)
    if as_json:
        click.echo(json.dumps(forecast, indent=2))
        return
    rows: dict[str, tuple[str, Any]] = {
        "cost": ("cost", lambda cost: money(cost, project.currency)),
        "accuracy": ("right labels", percent),
        "judgments": ("judgments", number),
        "work_seconds": ("working time", duration),
        "stopped": ("workers stopped", percent),
        "gold": ("gold needed", number),
    }
    for policy, metrics in forecast["policies"].items():
        click.echo(policy + (" (in use)" if policy == project.policy else ""))
        for key, (title, format_value) in rows.items():
            low, likely, high = map(format_value, metrics[key].values())
            click.echo(f"  {title:16}{likely} ({low} to {high})")
