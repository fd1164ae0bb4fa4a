from django.apps import AppConfig


class UiConfig(AppConfig):
    name = "crowdgold_core.ui"
    label = "ui"
    verbose_name = "Template filters, charts and pagination"
