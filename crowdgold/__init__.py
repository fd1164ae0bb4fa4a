"""The Django project: settings, URLs, the Celery app, the CLI, the embedded task runner and the feature apps."""
