from decimal import Decimal, InvalidOperation
from typing import Any

import click

from crowdgold.cli.links import print_link
from crowdgold_core.scoring.aggregation import METHODS
from crowdgold_core.scoring.policy_names import POLICIES


class MoneyParamType(click.ParamType):
    name = "amount"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Decimal:
        try:
            amount = Decimal(str(value))
        except InvalidOperation:
            amount = Decimal("NaN")
        return amount if amount.is_finite() else self.fail(f"{value!r} is not an amount such as 0.07.", param, ctx)


def add_settings_options(function: Any) -> Any:
    for option in reversed(
        [
            click.option(
                "--policy",
                type=click.Choice(POLICIES),
                help="paper (Tafreshi and Diab's procedure) stops a worker as soon as they are under the threshold; "
                "default gives second chances; adaptive also varies the judgments per item.",
            ),
            click.option("--judgments", type=int, help="Counted judgments per item; 3 by default."),
            click.option(
                "--aggregation",
                type=click.Choice(METHODS),
                help="acc2 (default): two workers agree; majority: majority vote; trust: weighted vote; "
                "model: Dawid-Skene.",
            ),
            click.option("--allowance", type=float, help="Adaptive: mean judgments per item, gold included."),
            click.option("--sure-at", type=int, help="Adaptive: confidence threshold in percent; 99 by default."),
            click.option("--cap", type=int, help="Adaptive: maximum judgments per item; 7 by default."),
            click.option(
                "--audit-percent", type=int, help="Adaptive: percent of items kept at three judgments; 3 by default."
            ),
            click.option(
                "--classifier-prior/--no-classifier-prior",
                default=None,
                help="Use a classifier's predictions as the crowd model's prior; off by default.",
            ),
            click.option("--crowd", type=click.Choice(["team", "public"]), help="An invited team by default."),
            click.option(
                "--threshold", type=int, help="Minimum accuracy on test questions, in percent; 70 by default."
            ),
            click.option(
                "--pay", type=MoneyParamType(), help="Pay per HIT (batch of up to five items); 0.07 by default."
            ),
            click.option("--currency", metavar="CODE", help="Such as GBP or EUR; USD by default."),
            click.option("--budget", type=MoneyParamType(), help="Maximum total cost; no limit by default."),
            click.option("--max-hits", type=int, help="Maximum HITs per worker."),
            click.option("--min-seconds", type=int, help="Minimum time per HIT."),
            click.option("--lease-minutes", type=int, help="How long a HIT is reserved; 15 by default."),
            click.option("--overrun", type=int, help="Halt at this many times the planned judgments; 3 by default."),
        ]
    ):
        function = option(function)
    return function


def drop_unset_options(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@click.group("project")
def command() -> None:
    """Create, list, change and delete projects."""


@command.command()
@click.argument("name")
@click.option("--corpus", required=True)
@click.option("--scheme", default="plutchik8", help="plutchik8 (the default), ekman6, sentiml or a file.")
@click.option("--unit", type=click.Choice(["document", "sentence", "clause"]), default="sentence")
@add_settings_options
def create(name: str, corpus: str, scheme: str, unit: str, **rules: Any) -> None:
    """Create a project on a corpus. For clauses, those that the corpus lacks are split first."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.project_deletion import soft_delete_project
    from annotation.services.projects import create_items, create_project
    from corpus.services.corpora import find_corpus
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.formats.scheme_files import read_scheme
    from crowdgold_core.ui.formatting import format_count

    project = create_project(name, find_corpus(corpus), read_scheme(scheme), unit, **drop_unset_options(rules))
    try:
        with display_progress() as progress:
            created_count = create_items(project, progress)
    except BaseException:
        soft_delete_project(project, None)
        raise
    click.echo(f"Created {project.name} with {format_count(created_count, 'item')}.")


@command.command("set")
@click.argument("name")
@add_settings_options
@click.option("--pause/--resume", "paused", default=None)
@click.option("--lift", type=click.Choice(["budget", "max-hits", "allowance"]), multiple=True, help="Remove a limit.")
@click.option("--dry-run", is_flag=True, help="Only print the effect on the judgments already collected.")
def update_project_settings(name: str, lift: tuple[str, ...], dry_run: bool, **rules: Any) -> None:
    """Change a project's settings."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import find_project, update_project_settings
    from quality.services.project_settings.preview import describe_preview, preview_settings
    from quality.services.recomputation import process_pending_recomputations

    project, settings = find_project(name), drop_unset_options(rules)
    for limit in lift:
        setting = limit.replace("-", "_")
        if settings.setdefault(setting) is not None:
            raise click.UsageError(f"Give either --{limit} or --lift {limit}, not both.")
    if dry_run:
        click.echo("\n".join([*describe_preview(preview_settings(project, settings)), "Dry run: nothing was changed."]))
        return
    update_project_settings(project, None, **settings)
    process_pending_recomputations(project)
    click.echo(f"Changed {project.name}.")


@command.command()
@click.argument("name")
def extend(name: str) -> None:
    """Add the rows that were imported into the project's corpus since the project was created."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import create_items, find_project
    from crowdgold.cli.progress import display_progress
    from crowdgold_core.ui.formatting import format_count

    with display_progress() as progress:
        created_count = create_items(find_project(name), progress)
    click.echo(f"Added {format_count(created_count, 'item')}.")


@command.command("list")
def list_projects() -> None:
    """List the projects, one per line: name, unit, progress and status."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.models import Project
    from annotation.selectors.project_status import get_project_status
    from crowdgold_core.db.transactions import read_snapshot

    with read_snapshot():
        for project in Project.objects.select_related("queue").order_by("name"):
            progress_text = f"{project.queue.finished}/{project.queue.items}"
            click.echo(f"{project.name}\t{project.unit}\t{progress_text}\t{get_project_status(project).name}")


@command.command()
@click.argument("name")
def invite(name: str) -> None:
    """Print a link by which annotators join."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.enrollment.join_links import create_join_link
    from annotation.services.projects import find_project

    _, link = create_join_link(find_project(name), None)
    print_link(link)


@command.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(name: str, yes: bool) -> None:
    """Delete a project with all its work. Its corpus stays."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.project_deletion import count_project_contents, describe_unpaid_work, soft_delete_project
    from annotation.services.project_purge import purge_deleted_projects
    from annotation.services.projects import find_project

    project = find_project(name)
    content_summary = ", ".join(f"{count:,} {noun}" for noun, count in count_project_contents(project).items())
    if unpaid_warning := describe_unpaid_work(project):
        click.echo(unpaid_warning, err=True)
    if not yes:
        click.confirm(f"Delete {project.name} with its {content_summary}?", abort=True, err=True)
    soft_delete_project(project, None)
    purge_deleted_projects()
    click.echo(f"Deleted {name}.")
