"""Compares the labels and numbers in a release's documents with the recomputed ones. Checksums cover their wording."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from crowdgold_core.formats.releases.card import CARD_FILE
from crowdgold_core.formats.releases.citations import CITATIONS_FILE, Citation, format_citation
from crowdgold_core.formats.releases.data_comparison import read_csv_rows, read_text_lines
from crowdgold_core.formats.releases.facts import Facts, build_facts
from crowdgold_core.formats.releases.format_1_citations import build_format_1_citations
from crowdgold_core.formats.releases.guidelines import GUIDELINES_FILE_TEMPLATE, list_guideline_values
from crowdgold_core.formats.releases.reader import MAX_LINE_BYTES, read_json
from crowdgold_core.formats.releases.record import ReleaseManifest
from crowdgold_core.formats.releases.statement import STATEMENT_FILE, read_generated_lines
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.formats.releases.table_comparison import find_table_differences, parse_latex_rows
from crowdgold_core.formats.releases.tokens import find_value_differences
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.scoring.metrics.tables import MetricsTable

Differences = Iterator[tuple[int, str]]  # line numbers and messages
NumberedLine = tuple[int, str]


def build_document_checks(
    root: Path, manifest: ReleaseManifest, summaries: list[ReleaseProjectSummary]
) -> dict[str, Callable[[], Differences]]:
    """Return, by the name of each document that the release must hold, the function that compares it."""
    facts = build_facts(manifest, summaries)
    if manifest.format == 1:
        citations = build_format_1_citations(facts)
    else:
        citations = read_json(root, CITATIONS_FILE, dict[str, list[Citation]], MAX_LINE_BYTES)
    is_simulated = any(summary.rules.simulated for summary in summaries)
    checks: dict[str, Callable[[], Differences]] = {}
    for name in (CARD_FILE, STATEMENT_FILE):
        checks[name] = partial(_compare_cited_prose, root, name, citations.get(name, ()), facts, is_simulated)
    for summary in summaries:
        for table_name, table in summary.tables.items():
            csv_name, latex_name = (f"{summary.folder}/tables/{table_name}.{suffix}" for suffix in ("csv", "tex"))
            checks[csv_name] = partial(_compare_csv_table, root, csv_name, table)
            checks[latex_name] = partial(_compare_latex_table, root, latex_name, table, summary.rules.simulated)
        for version, scheme in enumerate(summary.settler.project.schemes, 1):
            name = f"{summary.folder}/{GUIDELINES_FILE_TEMPLATE.format(version)}"
            checks[name] = partial(_compare_guidelines, root, name, scheme, version)
    return checks


def _compare_cited_prose(
    root: Path, name: str, citations: Iterable[Citation], facts: Facts, is_simulated: bool
) -> Differences:
    values = []
    for citation in citations:
        try:
            values.append(format_citation(citation, facts))
        except (ArithmeticError, LookupError, TypeError, ValueError):
            path = "/".join(map(str, citation.path))
            yield 1, f"it cites {path[:200]!a}, which the record does not give"
            return
    read_lines = read_generated_lines if name == STATEMENT_FILE else read_text_lines
    yield from find_value_differences(read_lines(root, name), values)
    if is_simulated:
        yield from _require_simulation_notice(read_lines(root, name))


def _compare_guidelines(root: Path, name: str, scheme: Scheme, version: int) -> Differences:
    return find_value_differences(read_text_lines(root, name), list_guideline_values(scheme, version))


def _compare_csv_table(root: Path, name: str, table: MetricsTable) -> Differences:
    return find_table_differences(read_csv_rows(root, name), table, is_latex=False)


def _compare_latex_table(root: Path, name: str, table: MetricsTable, is_simulated: bool) -> Differences:
    yield from find_table_differences(parse_latex_rows(read_text_lines(root, name)), table, is_latex=True)
    if is_simulated:
        yield from _require_simulation_notice(read_text_lines(root, name))


def _require_simulation_notice(lines: Iterable[NumberedLine]) -> Differences:
    if not any(re.search("simulat", line, re.IGNORECASE) for _, line in lines):
        yield 1, "it does not say that the work was simulated, as the record does"
