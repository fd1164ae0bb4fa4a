"""Links from a failed import to the forms where its input can be corrected."""

from typing import NamedTuple

from django import template
from django.urls import reverse

from corpus.services.corpora import get_visible_corpora
from crowdgold_core.accounts.models import User
from crowdgold_core.jobs.models import Job

register = template.Library()


class RecoveryLink(NamedTuple):
    caption: str
    url: str


@register.simple_tag
def get_recovery_links(job: Job, user: User) -> list[RecoveryLink]:
    """Return the links that `user` can follow to correct the input of `job`; none unless it is an import."""
    if job.name == "quality.import_annotations":
        return [RecoveryLink("Upload another file", reverse("import-annotations"))]
    if job.name != "corpus.import":
        return []
    corpus = get_visible_corpora(user).filter(name=job.arguments["name"]).first()
    query = f"?corpus={corpus.pk}" if corpus else ""
    links = [RecoveryLink("Upload another file", reverse("corpus-upload") + query)]
    if job.user_id == user.pk:  # only the uploader can open a staged upload
        preview_url = reverse("corpus-preview", args=[job.arguments["token"]])
        links.append(RecoveryLink("Change how it is read", preview_url + query))
    return links
