import click


@click.command()
def command() -> None:
    """Run Celery's scheduler (needs REDIS_URL).

    It tells the workers when to poll for work. One is enough; a second is harmless.
    """
    from crowdgold.runtime.startup import initialize_for_celery

    initialize_for_celery()

    from crowdgold.celery import app

    app.Beat(quiet=True).run()
