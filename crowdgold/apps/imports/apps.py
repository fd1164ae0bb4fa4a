from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "crowdgold.apps.imports"
    label = "imports"
    verbose_name = "Annotation imports"
