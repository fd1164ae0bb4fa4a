from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "crowdgold_core.jobs"
    label = "jobs"
    verbose_name = "Background jobs"
