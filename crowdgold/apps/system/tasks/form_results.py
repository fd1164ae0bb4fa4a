from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from crowdgold.http.duplicate_forms import delete_expired_redirects
from crowdgold_core.accounts.models import FormResult
from crowdgold_core.jobs.registry import register_periodic_task


@register_periodic_task(interval_seconds=3_600)
def delete_expired_form_results() -> bool:
    """Delete expired redirects, and form results older than a session's lifetime.

    A page can be reloaded during that lifetime.
    """
    FormResult.objects.filter(created_at__lt=timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    delete_expired_redirects()
    return False
