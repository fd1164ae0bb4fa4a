from django.apps import AppConfig


class SystemConfig(AppConfig):
    name = "crowdgold.apps.system"
    label = "system"
    verbose_name = "Home page, health checks and the demo"
