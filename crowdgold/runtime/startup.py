"""Initializes Django, the data directory and its database, creating and migrating them when needed."""

import os
from importlib import import_module

from crowdgold.runtime import environment
from crowdgold_core.exceptions import UserError


def load_django() -> None:
    import django
    from django.apps import apps

    if apps.ready:
        return
    # Not setdefault: the settings of another Django project in the shell must not apply to this one.
    os.environ["DJANGO_SETTINGS_MODULE"] = "crowdgold.settings"
    try:
        django.setup()
    except OSError as error:
        raise UserError(
            f"Cannot use the data folder {environment.get_data_directory()}: {error.strerror}. Set"
            " CROWDGOLD_HOME to another."
        ) from error


def initialize_data_directory() -> None:
    load_django()
    from crowdgold.runtime.database_upgrade import apply_pending_migrations

    apply_pending_migrations()


def preload_modules() -> None:
    """Import every view and task before forking, so that all processes share them and the first request is fast."""
    from crowdgold_core.jobs import registry

    import_module("crowdgold.urls")
    registry.import_task_modules()


def initialize_for_celery() -> None:
    if not environment.get_redis_url():
        raise UserError("Set REDIS_URL to use Celery. Without it, `crowdgold serve` does the background work itself.")
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # the checks would import every view into every worker
    initialize_data_directory()
