import json

import click


@click.command("report")
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Every figure, as one JSON object.")
def command(name: str, as_json: bool) -> None:
    """Report a project's progress, cost, label distribution and inter-annotator agreement."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from annotation.services.projects import find_project
    from crowdgold.cli.progress import display_progress
    from quality.metrics.computation import compute_project_metrics
    from quality.metrics.report import build_report, format_report_lines
    from quality.services.recomputation import process_pending_recomputations

    project = find_project(name)
    process_pending_recomputations(project)
    with display_progress() as progress:
        metrics = compute_project_metrics(project, progress)
    if as_json:
        click.echo(json.dumps(build_report(project, metrics), ensure_ascii=False, indent=2, allow_nan=False))
    else:
        click.echo("\n".join(format_report_lines(project, metrics)))
