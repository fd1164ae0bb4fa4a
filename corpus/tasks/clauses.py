from typing import Any

from django.urls import reverse

from corpus.models import Corpus
from corpus.services.clauses import split_corpus
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job


def enqueue_clause_splitting(corpus: Corpus, user: User) -> Job:
    audit.record_event(user, "corpus.cut", corpus=corpus.name)
    return enqueue_job(run_clause_splitting, title=f"Cut the clauses of {corpus.name}", user=user, corpus_id=corpus.pk)


@register_job("corpus.split")
def run_clause_splitting(job: Job, corpus_id: int) -> dict[str, Any]:
    corpus = Corpus.objects.filter(pk=corpus_id, deleting=False).first()
    if corpus is None:
        raise UserError("The corpus has been deleted.")
    return {"sentences": split_corpus(corpus, job.report_progress), "url": reverse("corpus-clauses", args=[corpus_id])}
