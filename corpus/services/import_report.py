"""The summary and warnings of a corpus import."""

import msgspec

from crowdgold_core.ui.formatting import format_count

MAX_EXAMPLE_COUNT = 10


class ImportedFileSummary(msgspec.Struct):
    name: str
    kind: str
    encoding: str
    columns: dict[str, str]  # the column header mapped to each role


class CorpusImportReport(msgspec.Struct):
    files: list[ImportedFileSummary] = []
    documents: int = 0
    sentences: int = 0
    cleaned: int = 0
    duplicates: int = 0
    duplicate_examples: list[str] = []
    repeated_ids: int = 0
    repeated_id_examples: list[str] = []
    clauses: int = 0
    split_sentences: int = 0
    misfits: int = 0
    notes: list[str] = []

    @property
    def summary(self) -> str:
        parts = [format_count(self.sentences, "sentence")] if self.sentences or not self.clauses else []
        if self.documents != self.sentences:
            parts[0] += f" in {format_count(self.documents, 'document')}"
        if self.clauses:
            parts.append(format_count(self.clauses, "clause"))
        return " and ".join(parts)

    @property
    def warnings(self) -> list[str]:
        lines = list(self.notes)
        if self.cleaned:
            lines.append(f"The clean-up changed {format_count(self.cleaned, 'text')}.")
        if self.duplicates:
            example = self.duplicate_examples[0]
            lines.append(f"Kept {format_count(self.duplicates, 'duplicate')} of earlier texts, such as {example}.")
        if self.repeated_ids:
            lines.append(
                f"Kept {format_count(self.repeated_ids, 'row')} with a repeated id, such as"
                f" {self.repeated_id_examples[0]}. Exports will repeat it too."
            )
        if self.misfits:
            lines.append(f"Left out {format_count(self.misfits, 'clause')} that fit nowhere.")
        return lines
