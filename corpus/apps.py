from django.apps import AppConfig


class CorpusConfig(AppConfig):
    name = "corpus"
    label = "corpus"
    verbose_name = "Corpora"
