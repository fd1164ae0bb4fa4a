"""Creates a project for a view or the API, and starts the job that creates its items."""

from typing import Any

from annotation.models import Project
from annotation.services.projects import create_project
from annotation.tasks.item_creation import enqueue_item_creation
from corpus.models import Corpus
from crowdgold_core.accounts.models import User
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.jobs.models import Job
from crowdgold_core.schemes.scheme import Scheme
from quality.tasks.clause_gold import start_clause_gold_job


def start_project(
    user: User,
    name: str,
    corpus: Corpus,
    scheme: Scheme,
    unit: str,
    source: Project | None = None,
    **project_settings: Any,
) -> tuple[Project, Job]:
    """Create a project, and return it with the job that creates its items and derives its gold from `source`."""
    with write_transaction():
        project = create_project(name, corpus, scheme, unit, user, **project_settings)
        return project, start_clause_gold_job(project, source, user) if source else enqueue_item_creation(project, user)
