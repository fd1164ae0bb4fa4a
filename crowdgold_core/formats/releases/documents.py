"""Writes the files of a release that have wording: tables, guidelines, the card and the data statement."""

from pathlib import Path

from crowdgold_core.formats.releases.card import CARD_FILE, build_card_template
from crowdgold_core.formats.releases.citations import CITATIONS_FILE, Fact, render_template
from crowdgold_core.formats.releases.derivation import write_text
from crowdgold_core.formats.releases.facts import build_facts
from crowdgold_core.formats.releases.guidelines import GUIDELINES_FILE_TEMPLATE, format_guidelines
from crowdgold_core.formats.releases.latex import format_latex_table
from crowdgold_core.formats.releases.methods import build_methods_template
from crowdgold_core.formats.releases.record import ReleaseManifest
from crowdgold_core.formats.releases.statement import STATEMENT_FILE, build_statement_template
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.formats.table_writers import encode_json_line, write_csv


def write_documents(root: Path, manifest: ReleaseManifest, summaries: list[ReleaseProjectSummary]) -> list[str]:
    """Write the documents under `root`, and return each project's methods paragraph as Markdown."""
    for summary in summaries:
        _write_project_documents(root / summary.folder, summary)
    facts = build_facts(manifest, summaries)
    release, projects = Fact(facts)["release"], Fact(facts)["projects"].get_children()
    templates = {
        CARD_FILE: build_card_template(release, projects),
        STATEMENT_FILE: build_statement_template(release, projects),
    }
    citations = {}
    for name, template in templates.items():
        text, citations[name] = render_template(template, facts)
        write_text(root / name, text)
    (root / CITATIONS_FILE).write_bytes(encode_json_line(citations))
    return [render_template(build_methods_template(project, release["seed"]), facts).text for project in projects]


def _write_project_documents(directory: Path, summary: ReleaseProjectSummary) -> None:
    note = "Simulated workers." if summary.rules.simulated else ""
    (directory / "tables").mkdir()
    for name, table in summary.tables.items():
        write_csv(directory / "tables" / f"{name}.csv", table.columns, table.rows)
        write_text(directory / "tables" / f"{name}.tex", format_latex_table(f"{summary.folder}-{name}", table, note))
    for version, scheme in enumerate(summary.settler.project.schemes, 1):
        write_text(directory / GUIDELINES_FILE_TEMPLATE.format(version), format_guidelines(scheme, version))
