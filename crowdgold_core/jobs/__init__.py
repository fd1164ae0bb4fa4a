"""Background work, stored in the database and run by Celery or the embedded runner."""
