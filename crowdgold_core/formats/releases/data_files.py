"""Writes a released project's corpus, splits, judgments, gold and adjudications in one pass."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.mark_cells import serialize_marks
from crowdgold_core.formats.releases.batch_writers import ParquetBatchWriter, TextBatchWriter
from crowdgold_core.formats.releases.outcomes import ReleaseOutcomeCalculator
from crowdgold_core.formats.releases.record import ReleaseItem
from crowdgold_core.formats.results.corpus_tables import CorpusTableLayout, build_gold_table, build_undecided_table
from crowdgold_core.formats.results.entries import CorpusEntry, ItemOutcome, get_judged_text
from crowdgold_core.formats.results.paper_layout import format_paper_line
from crowdgold_core.formats.table_writers import write_csv
from crowdgold_core.schemes.answers import Answer, format_label
from crowdgold_core.scoring.outcome import Outcome
from crowdgold_core.scoring.splits import DEFAULT_SEED, SPLIT_NAMES, assign_split
from crowdgold_core.scoring.trust import FULL_CREDIT

JUDGMENT_COLUMNS = [
    *("item", "worker", "label", "gold", "correct", "tainted", "counted", "trust", "started_at", "submitted_at"),
    *("guidelines_version", "write_in", "simulated", "credit"),
]
WORKER_COLUMNS = ["worker", "came_by", "judgments", "gold_seen", "trust", "tainted", "rejected"]
SPLIT_COLUMN = 4  # after the genre


class DataFileWriter:
    """Writes the data files. `counts` has the row count of each split, `undecided`, and each judgment and gold type."""

    def __init__(
        self, exit_stack: ExitStack, output_directory: Path, calculator: ReleaseOutcomeCalculator, seed: int
    ) -> None:
        self._settler, self._seed, self.counts = calculator, seed, Counter[str]()
        rules, self._scheme = calculator.project.rules, calculator.project.scheme
        reference_columns = rules.earlier.columns
        self._layout = CorpusTableLayout(
            self._scheme, rules.unit, rules.rule, bool(rules.adaptive), rules.simulated, reference_columns
        )
        columns = [f"orig_{name}" if name == "split" else name for name in build_gold_table(self._layout, ())[0]]
        columns.insert(SPLIT_COLUMN, "split")
        self._corpus = TextBatchWriter(exit_stack, output_directory / "corpus.jsonl", columns)
        self._parts = {
            split_name: ParquetBatchWriter(
                exit_stack, output_directory / "splits" / f"{split_name}.parquet", columns, len(reference_columns)
            )
            for split_name in SPLIT_NAMES
        }
        self._undecided = _open_csv_and_parquet(
            exit_stack, output_directory / "undecided", build_undecided_table(self._layout, ())[0]
        )
        self._judgments = _open_csv_and_parquet(exit_stack, output_directory / "judgments", JUDGMENT_COLUMNS)
        answer_column = "label" if self._scheme.labels else "marks"
        gold_columns = ["id", "text", "answers", "reason", "in_corpus", "retired"]
        self._gold = TextBatchWriter(exit_stack, output_directory / "gold.jsonl", gold_columns)
        self._rulings = TextBatchWriter(exit_stack, output_directory / "rulings.jsonl", ["id", "text", answer_column])
        self._paper = None
        if self._scheme.labels and rules.paper_layout:
            path = output_directory / get_paper_file_name(rules.unit)
            self._paper = exit_stack.enter_context(path.open("w", encoding="utf-8", newline="\n"))
        write_csv(output_directory / "workers.csv", WORKER_COLUMNS, self._build_worker_rows())

    def write_batch(self, batch: Sequence[tuple[ReleaseItem, Outcome]]) -> None:
        # Corpus gold that no worker answered is included too; without a label it is listed as undecided.
        entries = [
            _build_entry(item, outcome)
            for item, outcome in batch
            if item.is_counted or (item.right and not item.outside)
        ]
        self._add_decided([entry for entry in entries if entry.judged.outcome.how])
        undecided = list(
            build_undecided_table(self._layout, (entry for entry in entries if not entry.judged.outcome.how))[1]
        )
        judgments = [row for item, _ in batch for row in self._build_judgment_rows(item)]
        for writers, rows in ((self._undecided, undecided), (self._judgments, judgments)):
            for writer in writers:
                writer.add_rows(rows)
        self.counts["undecided"] += len(undecided)
        self.counts["judgments"] += len(judgments)
        for item, _ in batch:
            if gold := item.gold:
                answers = [self._format_answer(item, answer) for answer in gold.answers]
                self._gold.add_rows([[*_get_id_and_text(item), answers, gold.reason, not item.outside, gold.retired]])
                self.counts["retired" if gold.retired else "pool"] += 1
            if item.ruling is not None:
                self._rulings.add_rows([[*_get_id_and_text(item), self._format_answer(item, item.ruling)]])

    def _add_decided(self, decided: Sequence[CorpusEntry]) -> None:
        rows = list(build_gold_table(self._layout, decided)[1])
        for entry, row in zip(decided, rows, strict=True):
            split_name = assign_split(entry.shown, self._seed)
            if split_name == "test" and entry.judged.outcome.how == "assisted":
                raise UserError(
                    f"With the seed {self._seed}, the test split would hold labels that the classifier helped with,"
                    f" such as that of {entry.id[:40]!a}. It was kept off the test split of the seed {DEFAULT_SEED}."
                )
            row.insert(SPLIT_COLUMN, split_name)
            self.counts[split_name] += 1
            self.counts["decided"] += 1
            if self._paper:
                self._paper.write(format_paper_line(entry, self.counts["decided"]))
        self._corpus.add_rows(rows)
        for split_name, writer in self._parts.items():
            writer.add_rows([row for row in rows if row[SPLIT_COLUMN] == split_name])

    def _build_judgment_rows(self, item: ReleaseItem) -> list[list[Any]]:
        scheme, statuses, project = self._scheme, self._settler.standings, self._settler.project
        rows, vote_count = [], 0
        for judgment in item.judgments:
            status, answer = statuses[judgment.worker], project.decode_judgment_answer(judgment)
            credit = project.get_credit(item, judgment)
            is_counted = credit is None and not status.tainted and vote_count < item.target
            vote_count += is_counted
            self.counts["tainted" if status.tainted else "votes" if credit is None else "graded"] += 1
            if judgment.suggested:
                self.counts["suggested"] += 1
            rows.append(
                [
                    *(
                        item.id,
                        judgment.worker,
                        self._format_answer(item, answer),
                        credit is not None,
                        credit == FULL_CREDIT,
                    ),
                    *(status.tainted, is_counted, status.shown_trust, judgment.started_at, judgment.submitted_at),
                    *(judgment.scheme_version, answer[0].write_in if answer and scheme.labels else ""),
                    *(status.worker.came_by == "simulation", None if credit is None else credit / FULL_CREDIT),
                ]
            )
        return rows

    def _build_worker_rows(self) -> list[list[Any]]:
        return [
            [
                name,
                status.worker.came_by,
                status.judgments,
                status.seen,
                status.shown_trust,
                status.tainted,
                status.worker.rejected,
            ]
            for name, status in self._settler.standings.items()
        ]

    def _format_answer(self, item: ReleaseItem, answer: Answer) -> object:
        return format_label(self._scheme, answer) if self._scheme.labels else serialize_marks(item.text, answer)


def get_paper_file_name(unit: str) -> str:
    return "cbhm.txt" if unit == "clause" else "sbhm.txt"


def _open_csv_and_parquet(
    exit_stack: ExitStack, stem: Path, columns: Sequence[str]
) -> tuple[TextBatchWriter, ParquetBatchWriter]:
    csv_writer = TextBatchWriter(exit_stack, stem.with_suffix(".csv"), columns)
    return csv_writer, ParquetBatchWriter(exit_stack, stem.with_suffix(".parquet"), columns)


def _get_id_and_text(item: ReleaseItem) -> tuple[str, str]:
    return item.id, get_judged_text(item.text, item.ranges)


def _build_entry(item: ReleaseItem, outcome: Outcome) -> CorpusEntry:
    source = item.twin or (item.sentence if item.single else None)
    item_outcome = ItemOutcome(item.number, item.genre, item.target, bool(item.right), source, outcome, item.audit)
    return CorpusEntry(item.id, item.sentence_id, item.text, item.ranges, item.columns, item_outcome)
