"""The data statement: facts from the record, and marked sections for the authors to complete."""

from pathlib import Path

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases.citations import Fact
from crowdgold_core.formats.releases.markdown import build_table
from crowdgold_core.formats.releases.methods import (
    build_methods_template,
    describe_clause_origins,
    describe_recruitment,
)
from crowdgold_core.formats.releases.phrases import build_warnings, format_count, join_phrases

STATEMENT_FILE = "DATA_STATEMENT.md"
# Published releases hold these markers, so they keep their spelling.
BEGIN_MARKER, END_MARKER = "<!-- authors: write below this line -->", "<!-- authors: write above this line -->"
AUTHOR_PROMPTS = {
    "Authors and citation": "Who made this corpus, how to reach them, and how to cite it.",
    "Licence": "The terms for the annotations, and the source and terms of the texts.",
    "Curation rationale": "Why these texts were chosen, and what the corpus is for.",
    "Speakers and situation": "Who wrote the texts, when, where, for whom, and in which variety of the language.",
    "Annotator demographics": "The workers' languages, ages, regions and training, as far as you know them.",
    "Ethics": "Consent, review by an ethics board, funding, and any personal data in the texts.",
    "Limitations": "Known biases, and uses that the corpus does not suit.",
}


def build_statement_template(release: Fact, projects: list[Fact]) -> str:
    parts = [
        *build_warnings(projects),
        "# Data statement",
        "The figures here are counted from the release, and `crowdgold verify` checks them. Settings are given as they"
        ' stood at the release. The parts under "From the authors" are theirs to write, between the marked lines, and'
        " are not checked.",
    ]
    for project in projects:
        parts += [f"## {project['rules']['name']}", "### Methods", build_methods_template(project, release["seed"])]
        parts += ["### Facts", build_table(["Fact", "Value"], _build_fact_rows(project))]
    parts.append("## From the authors")
    for title, question in AUTHOR_PROMPTS.items():
        parts += [f"### {title}", f"{BEGIN_MARKER}\n**TO BE FILLED IN BY THE AUTHORS.** {question}\n{END_MARKER}"]
    return "\n\n".join(parts) + "\n"


def read_generated_lines(root: Path, name: str = STATEMENT_FILE) -> list[tuple[int, str]]:
    """Return the numbered lines outside the authors' parts. Editors differ over blank ones, so those are left out."""
    if (root / name).stat().st_size > limits.MAX_SCHEME_BYTES:
        raise UserError(f"{name} is larger than {limits.MAX_SCHEME_BYTES // 2**20} MB, which no release's is.")
    first_part, *later_parts = (root / name).read_text(encoding="utf-8-sig", errors="replace").split(BEGIN_MARKER)
    generated_parts = [first_part]
    for part in later_parts:
        authors_text, end_marker, rest = part.partition(END_MARKER)
        generated_parts.append("\n" * authors_text.count("\n") + END_MARKER + rest if end_marker else part)
    lines = BEGIN_MARKER.join(generated_parts).split("\n")
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def _build_fact_rows(project: Fact) -> list[list[str]]:
    rules, counts, adaptive = project["rules"], project["counts"], project["rules"]["adaptive"]
    votes = format_count(counts["votes"], "trusted vote")
    facts = {
        "Corpus": f"{rules['corpus']}",
        "Language": f"{rules['language']}",
        "Genres": join_phrases(f"{genre['name']} ({genre['judged']:,})" for genre in project["genres"].get_children()),
        "Clauses cut by": describe_clause_origins(rules),
        "Sentence labels from": f"{rules['source']}" if rules["source"] else "",
        "Workers": describe_recruitment(project),
        "Judgments": f"{votes}, {counts['graded']:,} on gold, {counts['tainted']:,} tainted",
        "Gold": f"{format_count(counts['pool'], 'item')}, and {counts['retired']:,} retired",
        "Policy": f"{rules['policy']}",
        "Rule": f"{rules['rule']}",
        "Trust threshold": f"{rules['threshold']}%",
    }
    if adaptive:
        facts["Allowance per item"] = f"{adaptive['allowance']}" if adaptive["allowance"] else "the default"
    else:
        facts["Judgments per item"] = f"{rules['judgments']}"
    facts["Versions of the guidelines"] = f"{rules['scheme_version']}"
    facts["Pay"] = _describe_pay(rules["pay"]) if rules["pay"] else ""
    return [[name, value] for name, value in facts.items() if value]


def _describe_pay(pay: Fact) -> str:
    amount = f"{pay['hit']} to {pay['max_hit']}" if pay["max_hit"] else f"{pay['hit']}"
    reward = " (a platform's base reward took the place of this for the HITs that it covered)"
    hourly = f"; {pay['hourly']} per hour at the median" if pay["hourly"] else ""
    return (
        f"{amount} {pay['currency']} per HIT{reward if pay['base_reward'] else ''}{hourly}; tainted work was paid too"
    )
