"""Imports custom clauses from a table of sentence id and clause text."""

from collections import defaultdict
from functools import partial

from corpus.models import Segment
from corpus.nlp.clauses import ClauseRanges, locate_clauses
from corpus.nlp.cleaning import clean_text
from corpus.selectors.units import SentenceRow, iterate_document_pages, load_sentences
from corpus.services.clauses import get_used_sentence_ids, insert_clauses, replace_clauses
from corpus.services.import_report import ImportedFileSummary
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions
from corpus.services.uploads import PendingUpload
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import CLAUSE_TEXT, SENTENCE_ID, read_table
from crowdgold_core.progress import ProgressCallback
from crowdgold_core.ui.formatting import format_count

UNMATCHED_CLAUSE_COLUMNS = ("line", "sentence_id", "text", "why")
MAX_LISTED_UNMATCHED_CLAUSES = 100_000  # all are counted
# A row that matches none of the first sentences with its id is not compared with thousands more.
MAX_MATCH_ATTEMPTS = 200
# Clauses for sentences that are already visible are stored in one transaction, which may block annotators.
MAX_CLAUSES_PER_TRANSACTION = 200_000


class CustomClauseImporter:
    def __init__(self, file: CorpusImportFile, options: CorpusImportOptions) -> None:
        self.table = read_table(file.path, [SENTENCE_ID, CLAUSE_TEXT], encoding=options.encoding, name=file.name)
        self.waiting: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for line, (sentence_id, text), _ in self.table:
            self.waiting[sentence_id].append((line, clean_text(text) if options.clean else text))
        if not self.waiting:
            raise UserError(f"{file.name} has no clauses.")
        self.tries: dict[str, int] = defaultdict(int)
        self.why: dict[str, str] = {}

    def attach_clauses(self, pending_upload: PendingUpload, progress: ProgressCallback) -> None:
        """Attach the clauses to the sentences of `pending_upload`.

        If it has none, they are attached to the corpus's existing sentences.
        """
        corpus, report = pending_upload.upload.corpus, pending_upload.report
        has_new_documents = bool(report.documents)
        total = report.documents or corpus.document_count
        if not has_new_documents and sum(map(len, self.waiting.values())) > MAX_CLAUSES_PER_TRANSACTION:
            raise UserError(
                f"{self.table.name} has more than {MAX_CLAUSES_PER_TRANSACTION:,} clauses, the most that"
                " sentences imported earlier"
                " can be given at once. Cut it into several files, with all of a sentence's clauses in the same one,"
                " or import it together with its sentences."
            )
        processed_count = unlisted_count = 0
        for page in iterate_document_pages(
            corpus.documents.all(), after=corpus.last_document_id if has_new_documents else 0, size=500
        ):
            progress(processed_count, total, "Finding your clauses")
            # Where the texts have no ids, a clause names its row's number.
            row_numbers = {row[0]: str(number) for number, row in enumerate(page, processed_count + 1)}
            processed_count += len(page)
            sentences = load_sentences(page)
            used_sentence_ids = (
                set() if has_new_documents else get_used_sentence_ids([sentence.id for sentence in sentences])
            )
            splits = []
            for sentence in sentences:
                clauses = self._match_clauses(
                    sentence, sentence.external_id or row_numbers[sentence.document_id], used_sentence_ids
                )
                if not clauses and not sentence.clauses:
                    unlisted_count += 1
                    clauses = [] if corpus.is_english else [((0, len(sentence.text)),)]
                if clauses:
                    splits.append((sentence, clauses))
            if has_new_documents:
                insert_clauses(splits, Segment.Origin.FILE)
            else:
                pending_upload.last_steps.append(partial(replace_clauses, corpus, splits, Segment.Origin.FILE))
            report.split_sentences += len(splits)
            report.clauses += sum(len(clauses) for _, clauses in splits)
        self._update_report(pending_upload, unlisted_count)

    def _match_clauses(
        self, sentence: SentenceRow, sentence_id: str, used_sentence_ids: set[int]
    ) -> list[ClauseRanges]:
        rows = self.waiting.get(sentence_id)
        if not rows or (sentence.number == 1 and self.tries[sentence_id] >= MAX_MATCH_ATTEMPTS):
            return []
        if sentence.id in used_sentence_ids:
            self.why[sentence_id] = "a project uses this sentence's clauses already"
            return []
        located_clauses = locate_clauses(sentence.text, [text for _, text in rows])
        if unmatched_rows := [row for row, clause in zip(rows, located_clauses, strict=True) if clause is None]:
            self.waiting[sentence_id] = unmatched_rows
            self.tries[sentence_id] += 1
            self.why.setdefault(sentence_id, "its words are not in that sentence")
        else:
            del self.waiting[sentence_id]
        return sorted({clause for clause in located_clauses if clause})

    def _update_report(self, pending_upload: PendingUpload, unlisted_count: int) -> None:
        table, report = self.table, pending_upload.report
        unmatched_clauses = sorted(
            (line, sentence_id, text, self.why.get(sentence_id, "no sentence has this id"))
            for sentence_id, rows in self.waiting.items()
            for line, text in rows
        )
        report.misfits = len(unmatched_clauses)
        pending_upload.upload.misfits = unmatched_clauses[:MAX_LISTED_UNMATCHED_CLAUSES]
        mapped_columns = {role: table.header[index] for role, index in table.taken.items()}
        report.files.append(ImportedFileSummary(table.name, table.source.kind, table.source.encoding, mapped_columns))
        report.notes += table.notes
        if unlisted_count:
            consequence = (
                "the splitter will cut them" if pending_upload.upload.corpus.is_english else "each stands as one clause"
            )
            report.notes.append(
                f"{table.name} has no clause for {format_count(unlisted_count, 'sentence')}: {consequence}."
            )
