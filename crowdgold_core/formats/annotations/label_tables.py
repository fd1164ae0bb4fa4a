"""Labels as rows: a table of item, worker and label, or a CrowdFlower Full report."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats import crowdflower
from crowdgold_core.formats.annotations.imported_dataset import (
    ImportedDataset,
    ImportedJudgment,
    ImportedText,
    ReportedTrust,
    validate_annotator_name,
)
from crowdgold_core.formats.annotations.spool import Spool
from crowdgold_core.formats.judgments import EXPORT_COLUMNS
from crowdgold_core.formats.tables import ITEM, LABEL, TEXT, WORKER, InputTable, read_table
from crowdgold_core.formats.tables.column_specs import normalize_header
from crowdgold_core.schemes.answers import LABEL_SEPARATOR, Answer, build_label_answer, choose_canonical_spellings
from crowdgold_core.schemes.scheme import Attribute, AttributeValue, Layer, Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme

MIN_TIMESTAMP = datetime.min.replace(tzinfo=UTC)
Selection = tuple[str, ...]


class LabelRow(Struct, array_like=True, gc=False):
    line: int
    item: str
    worker: str
    ticks: Selection
    columns: dict[str, str]
    text: str = ""
    right: Selection = ()
    reason: str = ""
    reported: ReportedTrust | None = None
    started_at: datetime | None = None
    submitted_at: datetime | None = None
    file: int = 0  # the index of its file


WorkerKey = tuple[str, bool]  # a worker, and whether the row is tainted
RowReader = Callable[[Path, str, str | None], tuple[InputTable, Iterator[LabelRow]]]


def read_report_rows(path: Path, name: str, question: str | None) -> tuple[InputTable, Iterator[LabelRow]]:
    report = crowdflower.read_report(path, question, name=name)
    column_by_key = {normalize_header(column): column for column in report.source_columns}
    text_column = next((column_by_key[key] for key in map(normalize_header, TEXT.headers) if key in column_by_key), "")

    def iterate_rows() -> Iterator[LabelRow]:
        for row in report:
            columns, trust = row.source, row.trust
            text = columns.pop(text_column, "")
            reported = None if trust is None and not row.tainted else ReportedTrust(trust or 0.0, row.tainted)
            fields = (row.line, row.unit, row.worker, row.ticks, columns, text, row.right, row.reason, reported)
            yield LabelRow(*fields, row.started_at, row.submitted_at)

    return report.table, iterate_rows()


def read_table_rows(path: Path, name: str, question: str | None) -> tuple[InputTable, Iterator[LabelRow]]:
    column_specs = [ITEM.make_optional(), WORKER, LABEL.skip_empty_rows(), TEXT.make_optional()]
    table = read_table(path, column_specs, columns={"label": question}, name=name)
    if not table.taken.keys() & {"item", "text"}:  # with no header, the columns go by their order
        table = read_table(path, [ITEM, *column_specs[1:]], columns={"label": question}, name=name)
    if crowdflower.is_report(table):
        return read_report_rows(path, name, question)
    is_export = set(table.header) >= EXPORT_COLUMNS
    extra_indexes = (
        [] if is_export else [index for index in range(len(table.header)) if index not in table.taken.values()]
    )

    @cache
    def parse_selection(cell: str) -> Selection:
        return crowdflower.parse_selection(cell.replace(LABEL_SEPARATOR, "\n"))

    def iterate_rows() -> Iterator[LabelRow]:
        for line, (item, worker, label, text), cells in table:
            reported = None
            if is_export:  # Crowdgold's export, which omits the correct answers of its gold
                cell_by_column = dict(zip(table.header, cells, strict=True))
                if crowdflower.read_flag(cell_by_column["gold"], table, line):
                    continue
                trust = crowdflower.read_trust(cell_by_column["trust"], table, line)
                if (tainted := crowdflower.read_flag(cell_by_column["tainted"], table, line)) or trust is not None:
                    reported = ReportedTrust(trust or 0.0, tainted)
            if not item and not text:
                raise UserError(f"{table.format_location(line)} has no item.")
            columns = {table.header[index]: cells[index] for index in extra_indexes} if extra_indexes else {}
            yield LabelRow(line, item, worker, parse_selection(label), columns, text, reported=reported)

    return table, iterate_rows()


def read_label_dataset(
    files: dict[Path, str], read_rows: RowReader, scheme: Scheme | None, question: str | None
) -> ImportedDataset:
    if scheme and not scheme.label_attribute:
        raise UserError(f"These files hold one label a judgment, which cannot answer the scheme {scheme.name}.")
    scanner = _RowScanner()
    rows = Spool(LabelRow, scanner.scan_rows(files, read_rows, question), key=lambda row: row.item or row.text)
    if not scanner.uses:
        raise UserError("The files hold no judgments.")
    return _DatasetBuilder(scanner, scheme or scanner.infer_scheme()).build_dataset(rows)


class _RowScanner:
    """Collects the workers and labels of all rows, while the rows are spooled to disk."""

    def __init__(self) -> None:
        self.tables: list[InputTable] = []
        self.workers: dict[WorkerKey, None] = {}
        self.began: dict[WorkerKey, tuple[datetime, int, int]] = {}  # the time, file and line of the earliest answer
        self.reported: dict[WorkerKey, tuple[datetime, ReportedTrust]] = {}
        self.first_locations: dict[Selection, str] = {}  # each selection, and its first location
        self.uses: Counter[Selection] = Counter()

    def scan_rows(self, files: dict[Path, str], read_rows: RowReader, question: str | None) -> Iterator[LabelRow]:
        for file_index, (path, name) in enumerate(files.items()):
            # A name on disk need not be valid text.
            table, rows = read_rows(path, name.encode(errors="backslashreplace").decode(), question)
            self.tables.append(table)
            for row in rows:
                row.file = file_index
                self._add_row(row)
                yield row

    def format_location(self, row: LabelRow) -> str:
        return self.tables[row.file].format_location(row.line)

    def _add_row(self, row: LabelRow) -> None:
        worker_key, timestamp = _get_worker_key(row), _get_timestamp(row)
        if worker_key not in self.workers:
            validate_annotator_name(row.worker, self.format_location(row))
            self.workers[worker_key] = None
        if row.reported and timestamp >= self.reported.get(worker_key, (MIN_TIMESTAMP,))[0]:
            self.reported[worker_key] = timestamp, row.reported
        for selection in (row.ticks, row.right):
            if selection and selection not in self.first_locations:
                self.first_locations[selection] = self.format_location(row)
        if row.ticks:
            self.uses[row.ticks] += 1
            if worker_key not in self.began or timestamp < self.began[worker_key][0]:
                self.began[worker_key] = timestamp, row.file, row.line

    def infer_scheme(self) -> Scheme:
        label_counts: Counter[str] = Counter()
        for selection, count in self.uses.items():
            for label in selection:
                label_counts[label] += count
        label_counts.update(
            label for selection in self.first_locations for label in selection
        )  # gold may have a label that nobody gave
        labels = sorted(set(choose_canonical_spellings(label_counts).values()))
        if len(labels) > limits.MAX_LABELS:
            raise UserError(f"There are more than {limits.MAX_LABELS} labels. Is the right column taken as the label?")
        question = Attribute(
            "label", tuple(map(AttributeValue, labels)), multiple=any(len(selection) > 1 for selection in self.uses)
        )
        scheme = Scheme("imported labels", (Layer("item", "item", (question,)),))
        check_scheme(scheme)
        return scheme


def _get_timestamp(row: LabelRow) -> datetime:
    return row.submitted_at or MIN_TIMESTAMP


def _get_worker_key(row: LabelRow) -> WorkerKey:
    return row.worker, row.reported is not None and row.reported.tainted


class _DatasetBuilder:
    """Builds one ImportedText from each item's rows."""

    def __init__(self, scanner: _RowScanner, scheme: Scheme) -> None:
        self.survey, self.scheme = scanner, scheme
        self.notes = [note for table in scanner.tables for note in table.notes]
        self.names = self._assign_annotator_names()
        self.numbers: dict[Selection, int] = {}  # each selection's index in `answers`
        self.answers: list[Answer] = []
        self.varying: set[str] = set()  # columns that differ between the rows of one item are about the judgments
        self.kept = 0

    def build_dataset(self, rows: Spool[LabelRow]) -> ImportedDataset:
        scanner, names = self.survey, self.names
        texts = Spool(ImportedText, map(self._build_text, rows.iterate_groups()))
        if self.varying:
            texts = Spool(ImportedText, map(self._drop_varying_columns, texts))
        skipped_counts = {
            "for not answering the question": len(rows) - scanner.uses.total(),
            "because the same worker had already judged the item": scanner.uses.total() - self.kept,
        }
        self.notes += [
            f"Left out {count:,} row{'s' * (count > 1)} {reason}." for reason, count in skipped_counts.items() if count
        ]
        annotators = dict.fromkeys(
            names[worker_key] for worker_key in sorted(scanner.began, key=scanner.began.__getitem__)
        )
        reported = {names[worker_key]: reported_trust for worker_key, (_, reported_trust) in scanner.reported.items()}
        return ImportedDataset(self.scheme, texts, self.answers, list(annotators), reported, self.notes)

    def _build_text(self, rows: Iterator[LabelRow]) -> ImportedText:
        latest = first = next(rows)
        text = ImportedText(self.survey.format_location(first), first.item, None, first.columns)
        earliest: dict[WorkerKey, LabelRow] = {}
        for row in chain([first], rows):
            if row.text and text.text and row.text != text.text:
                raise UserError(
                    f"{self.survey.format_location(row)}: item {row.item} has another text than in {text.place}."
                )
            text.text = text.text or row.text or None
            if row.columns != text.columns:
                self.varying.update(
                    name for name, value in row.columns.items() if text.columns.get(name, value) != value
                )
            if _get_timestamp(row) >= _get_timestamp(latest):
                latest = row
            if row.ticks and (
                (worker_key := _get_worker_key(row)) not in earliest
                or _get_timestamp(row) < _get_timestamp(earliest[worker_key])
            ):
                earliest.pop(worker_key, None)  # so that rows with equal timestamps keep their order
                earliest[worker_key] = row
        if latest.right:  # the latest row defines the gold
            multiple = self.scheme.label_attribute and self.scheme.label_attribute.multiple
            correct_selections = [latest.right] if multiple else list(zip(latest.right))
            text.right = [self._build_answer(labels, latest.right) for labels in correct_selections]
            text.reason = latest.reason[: limits.MAX_NOTE_LENGTH]
        for worker_key, row in sorted(earliest.items(), key=lambda pair: _get_timestamp(pair[1])):
            if row.ticks not in self.numbers:
                self.numbers[row.ticks] = len(self.answers)
                self.answers.append(self._build_answer(row.ticks, row.ticks))
            judgment = ImportedJudgment(
                self.names[worker_key], self.numbers[row.ticks], row.started_at, row.submitted_at
            )
            text.judgments.append(judgment)
        self.kept += len(earliest)
        return text

    def _build_answer(self, labels: Selection, cell: Selection) -> Answer:
        try:
            return build_label_answer(self.scheme, *labels)
        except UserError as error:
            raise UserError(f"{self.survey.first_locations[cell]}: {error}") from None

    def _drop_varying_columns(self, text: ImportedText) -> ImportedText:
        return replace(text, columns={name: value for name, value in text.columns.items() if name not in self.varying})

    def _assign_annotator_names(self) -> dict[WorkerKey, str]:
        """Name each worker. Taint applies to a whole worker, so one with tainted and untainted rows becomes two."""
        names = {}
        for name, tainted in self.survey.workers:
            has_both_states = tainted and (name, False) in self.survey.workers
            names[name, tainted] = f"{name} (tainted)" if has_both_states else name
            if has_both_states:
                self.notes.append(f"Only some work of {name} is tainted. That part stands under {name} (tainted).")
        return names
