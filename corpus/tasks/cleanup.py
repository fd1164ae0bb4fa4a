from corpus.services.corpora import purge_deleted_corpus_batch
from corpus.services.staged_uploads import delete_expired_staged_uploads
from corpus.services.uploads import delete_abandoned_uploads
from crowdgold_core.jobs.registry import register_periodic_task


@register_periodic_task(interval_seconds=300, is_slow=True)
def delete_expired_corpus_data() -> bool:
    delete_abandoned_uploads()
    delete_expired_staged_uploads()
    while purge_deleted_corpus_batch():
        pass
    return False
