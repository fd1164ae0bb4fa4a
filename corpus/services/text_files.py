"""Reads a user's file as the texts to import."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from corpus.nlp.cleaning import clean_text
from corpus.services.documents import CorpusTextRow, get_text_row_error
from corpus.services.import_report import ImportedFileSummary
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import GENRE, ID, TEXT, open_text, read_table

TEXT_COLUMN_SPECS = (ID.make_optional(), TEXT, GENRE.make_optional())
DocumentBoundary = Literal["line", "paragraph", "file"]


@dataclass(frozen=True)
class CorpusImportOptions:
    columns: dict[str, str] = field(default_factory=dict)  # by role: a header, a number from 1, or "none"
    header: bool | None = None
    encoding: str | None = None
    language: str | None = None
    split_sentences: bool = False
    clean: bool = False
    documents: DocumentBoundary | None = None  # in plain text; default: line, or file with split_sentences


@dataclass(frozen=True)
class CorpusImportFile:
    path: Path
    name: str  # the original file name


class TextFileReader:
    def __init__(self, file: CorpusImportFile, options: CorpusImportOptions) -> None:
        self.file, self.options = file, options
        self.table = read_table(
            file.path,
            TEXT_COLUMN_SPECS,
            columns=options.columns,
            header=options.header,
            encoding=options.encoding,
            name=file.name,
        )
        self.cleaned = self.emptied = 0

    @property
    def description(self) -> ImportedFileSummary:
        table = self.table
        mapped_columns = {role: table.header[index] for role, index in table.taken.items()}
        return ImportedFileSummary(
            table.name, table.source.kind, table.source.encoding, {} if table.source.plain else mapped_columns
        )

    @property
    def notes(self) -> list[str]:
        emptied_note = f"{self.file.name}: the clean-up left nothing of {self.emptied:,} of its texts."
        return self.table.notes + [emptied_note] * bool(self.emptied)

    def __iter__(self) -> Iterator[CorpusTextRow]:
        self.cleaned = self.emptied = 0
        boundary = self.options.documents or ("file" if self.options.split_sentences else "line")
        is_running_text = self.table.source.plain and not self.table.header_cells and boundary != "line"
        for text in self._read_running_text(boundary) if is_running_text else self._read_table_rows():
            if self.options.clean and (cleaned_text := clean_text(text.text)) != text.text:
                self.cleaned += bool(cleaned_text)
                self.emptied += not cleaned_text
                text = text._replace(text=cleaned_text)
            if text.text:
                yield text

    def _read_table_rows(self) -> Iterator[CorpusTextRow]:
        table = self.table
        extra_columns: list[tuple[int, str, bool]] = []
        column_count = 0
        for line, (external_id, text, genre), cells in table:
            if len(cells) != column_count:
                column_count = len(cells)
                # An unnamed column is often a spreadsheet's empty margin.
                extra_columns = [
                    (index, name, name != f"column {index + 1}")
                    for index, name in enumerate(table.header)
                    if index not in table.taken.values()
                ]
            if error_message := get_text_row_error(external_id, text, genre):
                raise UserError(f"{table.format_location(line)} {error_message}.")
            yield CorpusTextRow(
                external_id,
                text,
                genre,
                {name: cells[index] for index, name, is_named in extra_columns if is_named or cells[index]},
            )

    def _read_running_text(self, boundary: DocumentBoundary) -> Iterator[CorpusTextRow]:
        stem = Path(self.file.name).stem[: limits.MAX_NAME_LENGTH - 10]
        lines: list[str] = []
        length = paragraph_count = 0
        with open_text(self.file.path, self.table.source.encoding, self.file.name) as stream:
            for line_number, line in enumerate(stream, 1):
                if "\0" in line:
                    raise UserError(f"{self.table.format_location(line_number)} holds a NUL character.")
                if boundary == "paragraph" and line.isspace():
                    if lines:
                        paragraph_count += 1
                        yield CorpusTextRow(f"{stem}-{paragraph_count}", "".join(lines).rstrip("\r\n"), "", {})
                    lines, length = [], 0
                    continue
                lines.append(line)
                length += len(line)
                if length > limits.MAX_TEXT_LENGTH:
                    raise UserError(
                        f"{self.table.format_location(line_number)}: one text may have"
                        f" {limits.MAX_TEXT_LENGTH:,} characters."
                        " Take each paragraph or each line as a text (--documents)."
                    )
        if lines and boundary == "paragraph":
            yield CorpusTextRow(f"{stem}-{paragraph_count + 1}", "".join(lines).rstrip("\r\n"), "", {})
        elif lines:
            yield CorpusTextRow(stem, "".join(lines), "", {})
