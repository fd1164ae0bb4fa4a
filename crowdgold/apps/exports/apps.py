from django.apps import AppConfig


class ExportsConfig(AppConfig):
    name = "crowdgold.apps.exports"
    label = "exports"
    verbose_name = "Exports and releases"
