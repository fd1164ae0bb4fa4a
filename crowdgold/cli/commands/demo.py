import click


@click.command("demo")
def command() -> None:
    """Create the demo study. Open it with `crowdgold serve`."""
    from crowdgold.runtime.startup import initialize_data_directory

    initialize_data_directory()
    from crowdgold.apps.system.demo.study import create_demo

    for project in create_demo(None):
        click.echo(project.name)
