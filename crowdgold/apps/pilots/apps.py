from django.apps import AppConfig


class PilotsConfig(AppConfig):
    name = "crowdgold.apps.pilots"
    label = "pilots"
    verbose_name = "Pilots"
