from django.apps import AppConfig


class TrainingConfig(AppConfig):
    name = "crowdgold.apps.training"
    label = "classifier"  # names its tables and the members of backups
    verbose_name = "Classifier training"
