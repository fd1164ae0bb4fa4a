"""Pieces of templates that the card, the data statement and the methods paragraph share."""

from collections.abc import Iterable, Iterator

from crowdgold_core.formats.releases.citations import Fact


def format_count(count: Fact, noun: str) -> str:
    return f"{count:,} {noun}{'' if count.value == 1 else 's'}"


def join_phrases(phrases: Iterable[str]) -> str:
    parts = list(phrases)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def build_warnings(projects: list[Fact]) -> Iterator[str]:
    """Yield the paragraphs that open the card and the data statement."""
    all_rules = [project["rules"] for project in projects]
    if names := join_phrases(f"{rules['name']}" for rules in all_rules if rules["simulated"]):
        yield f"> **Simulated work.** Labels in {names} come from simulated workers. Do not report them as people's."
    if names := join_phrases(f"{rules['name']}" for rules in all_rules if rules["unfinished"]):
        yield f"> **Unfinished work.** Items in {names} still needed judgments when this release was made."
