"""Small SentiML projects for tests."""

from annotation.services.projects import create_items, create_project
from annotation.services.workers import join_project
from corpus.services.corpora import create_corpus
from corpus.services.imports import add_texts
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.schemes.loading import load_scheme


def create_span_project(*documents, unit="sentence", language="en", scheme=None, name="spans", **project_settings):
    corpus = create_corpus(name, language)
    add_texts(
        corpus, [(f"text-{number}", text, "", {}) for number, text in enumerate(documents, 1)], split_sentences=True
    )
    project = create_project(name, corpus, scheme or load_scheme("sentiml"), unit, **project_settings)
    create_items(project)
    return project


def create_worker(project, name="ana"):
    return join_project(project, create_annotator(name))
