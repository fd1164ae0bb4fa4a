from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "crowdgold_core.accounts"
    label = "accounts"
    verbose_name = "Users, tokens and the audit log"
