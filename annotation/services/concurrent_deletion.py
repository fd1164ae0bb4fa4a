"""Lets a loop over projects tolerate the concurrent deletion of a project."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError

from annotation.models import Project
from crowdgold_core.exceptions import UserError


@contextmanager
def skip_if_deleted(project_id: int) -> Iterator[None]:
    """Suppress the error that the deletion of the project causes in the block. Use it outside any transaction."""
    try:
        yield
    except (UserError, ObjectDoesNotExist, IntegrityError):
        if Project.objects.filter(pk=project_id).exists():
            raise
