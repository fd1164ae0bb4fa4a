"""Adds texts to a corpus atomically."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from corpus.models import Corpus, Upload
from corpus.services.corpora import find_corpus, validate_corpus_name
from corpus.services.custom_clauses import CustomClauseImporter
from corpus.services.documents import CorpusTextRow, store_documents
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions, TextFileReader
from corpus.services.uploads import begin_upload
from crowdgold_core import limits
from crowdgold_core.accounts.models import User
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ProgressCallback, ignore_progress


def add_texts(corpus: Corpus, rows: Iterable[Sequence[Any]], split_sentences: bool = False) -> Upload:
    """Add `rows` of (external id, text, genre, other columns) to `corpus`. Document ids follow the order of `rows`."""
    with begin_upload(corpus.name, None, None) as pending_upload:
        store_documents(pending_upload, rows, split_sentences)
    corpus.refresh_from_db()
    return pending_upload.upload


def import_files(
    name: str,
    files: Sequence[CorpusImportFile],
    options: CorpusImportOptions,
    *,
    clauses: CorpusImportFile | None = None,
    actor: User | None = None,
    progress: ProgressCallback = ignore_progress,
    key: str | None = None,
) -> Upload:
    """Import `files` into the corpus `name`, creating it if it is new.

    Without `files`, `clauses` are attached to the corpus's existing sentences.
    """
    name = validate_corpus_name(name)
    if not files and not clauses:
        raise UserError("Name a file to import.")
    if not files:
        find_corpus(name)
    # Reading is ten times as fast as writing, so all rows are validated before any is stored.
    readers = [TextFileReader(file, options) for file in files]
    total = 0
    for reader in readers:
        progress(0, 0, f"Checking {reader.file.name}")
        text_count = sum(1 for _ in reader)
        if not text_count:
            raise UserError(f"{reader.file.name} has no text to import.")
        total += text_count
        if total > limits.MAX_ROWS:
            raise UserError(f"These files have more than {limits.MAX_ROWS:,} rows together.")
    custom_clauses = CustomClauseImporter(clauses, options) if clauses else None

    def iterate_texts() -> Iterator[CorpusTextRow]:
        for index, text in enumerate(text for reader in readers for text in reader):
            if index % 1000 == 0:
                progress(index, total, "Importing")
            yield text

    with begin_upload(name, options.language, actor, key) as pending_upload:
        store_documents(pending_upload, iterate_texts(), options.split_sentences)
        for reader in readers:
            pending_upload.report.files.append(reader.description)
            pending_upload.report.notes += reader.notes
            pending_upload.report.cleaned += reader.cleaned
        if custom_clauses:
            custom_clauses.attach_clauses(pending_upload, progress)
    return pending_upload.upload
