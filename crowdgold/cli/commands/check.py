from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from annotation.models import Project

MAX_PRINTED_DIFFERENCES = 100


@click.command("check")
def command() -> None:
    """Recompute all stored counts, trust scores and labels from the judgments. Exits with 1 on any difference."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.models import Project
    from annotation.services.concurrent_deletion import skip_if_deleted
    from crowdgold_core.ui.formatting import format_count

    project_count = difference_count = 0
    for project in Project.objects.order_by("pk"):
        with skip_if_deleted(project.pk):
            difference_count += _check_project(project, MAX_PRINTED_DIFFERENCES - difference_count)
            project_count += 1
    if difference_count:
        raise click.ClickException(f"{format_count(difference_count, 'difference')}.")
    click.echo(f"No differences in {format_count(project_count, 'project')}.")


def _check_project(project: "Project", max_printed_count: int) -> int:
    """Print the first differences of `project` and return how many it has."""
    from annotation.models import Project
    from crowdgold_core.db.transactions import read_snapshot
    from quality.invariants.consistency import find_inconsistencies
    from quality.services.recomputation import process_pending_recomputations

    process_pending_recomputations(project)
    difference_count = 0
    with read_snapshot():
        # Raises for a deleted project, whose partly purged rows would all be reported.
        project = Project.objects.get(pk=project.pk)
        for difference in find_inconsistencies(project):
            difference_count += 1
            if difference_count <= max_printed_count:
                click.echo(f"{project.name}: {difference}")
    return difference_count
