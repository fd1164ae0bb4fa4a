"""The values that the prose of format 1 holds, in order. Format 1 stored no citations, so these never change."""

from collections.abc import Iterator

from crowdgold_core.formats.releases.card import CARD_FILE
from crowdgold_core.formats.releases.citations import Citation, Fact
from crowdgold_core.formats.releases.facts import Facts
from crowdgold_core.formats.releases.statement import STATEMENT_FILE

SPLIT_NAMES = ("train", "dev", "test")


def build_format_1_citations(facts: Facts) -> dict[str, list[Citation]]:
    root = Fact(facts)
    return {CARD_FILE: list(_cite_card(root)), STATEMENT_FILE: list(_cite_statement(root))}


def _cite_keys(parent: Fact, *keys: str) -> list[Citation]:
    return [parent[key].cite() for key in keys]


def _cite_present(parent: Fact, *keys: str) -> list[Citation]:
    return [parent[key].cite() for key in keys if parent[key]]


def _cite_wording(*numbers: str) -> list[Citation]:
    return [Citation(("wording", number)) for number in numbers]


def _cite_simulated_names(projects: list[Fact]) -> list[Citation]:
    return [project["rules"]["name"].cite() for project in projects if project["rules"]["simulated"]]


def _cite_card(root: Fact) -> Iterator[Citation]:
    projects = root["projects"].get_children()
    for project in projects:
        split_count = sum(bool(project["counts"][split_name]) for split_name in SPLIT_NAMES)
        table_count = sum(bool(project["counts"][name]) for name in ("judgments", "undecided"))
        yield from [project["folder"].cite()] * (1 + split_count + 2 * table_count)  # in config names and paths
    yield from _cite_simulated_names(projects)
    yield from (project["rules"]["name"].cite() for project in projects)
    yield from _cite_keys(root["release"], "date", "crowdgold", "format")
    for project in projects:
        yield project["folder"].cite()
        yield from _cite_keys(project["rules"], "unit", "rule")
        yield from _cite_keys(project["counts"], *SPLIT_NAMES, "undecided", "judgments")
    yield from _cite_keys(projects[0], "folder", "folder")
    yield from _cite_wording("007", "2018")


def _cite_statement(root: Fact) -> Iterator[Citation]:
    projects = root["projects"].get_children()
    yield from _cite_simulated_names(projects)
    for project in projects:
        yield project["rules"]["name"].cite()
        yield from _cite_task(project)
        yield from _cite_quality_control(project)
        yield from _cite_outcome(project, root["release"]["seed"])
        yield from _cite_agreement(project)
        yield from _cite_fact_table(project)


def _cite_task(project: Fact) -> Iterator[Citation]:
    rules, scheme, workers = project["rules"], project["scheme"], project["workers"]
    yield project["figures"]["judged"].cite()
    if project["figures"]["judged"].value != rules["items"].value:
        yield rules["items"].cite()
    yield from _cite_keys(scheme, "labels") if scheme["labels"] else map(Fact.cite, scheme["layers"].get_children())
    yield scheme["name"].cite()
    if workers["count"]:
        yield workers["count"].cite()
        if list(workers["routes"].value) != ["simulation"]:
            yield from map(Fact.cite, workers["routes"].get_children())
        yield project["counts"]["judgments"].cite()
    if rules["adaptive"]:
        yield from _cite_keys(rules["adaptive"], "cap", "sure_at", "audit_percent")
    elif rules["pay"] or rules["simulated"]:
        yield rules["judgments"].cite()
    yield from _cite_present(project["counts"], "suggested")


def _cite_quality_control(project: Fact) -> Iterator[Citation]:
    workers, counts = project["workers"], project["counts"]
    if workers["graded"]:
        yield from (counts["pool"].cite(), project["rules"]["threshold"].cite())
    yield from _cite_present(workers, "reported", "rejected", "tainted")
    if workers["tainted"]:
        yield from (counts["tainted"].cite(), counts["tainted_percent"].cite(".1f"))


def _cite_outcome(project: Fact, seed: Fact) -> Iterator[Citation]:
    counts = project["counts"]
    if project["rules"]["rule"].value == "acc2":
        yield from _cite_wording("2")
    yield counts["decided"].cite()
    yield from map(Fact.cite, project["figures"]["decided"].get_children())
    yield from _cite_present(counts, "undecided")
    yield from (*_cite_keys(counts, *SPLIT_NAMES), *_cite_wording("80", "10", "10"), seed.cite())


def _cite_agreement(project: Fact) -> list[Citation]:
    metrics = project["figures"]
    if metrics["spans"]:
        item_count, measures = metrics["spans"]["agreement"]["items"], list(_cite_span_measures(project))
    else:
        item_count, measures = metrics["fleiss_kappa"]["items"], list(_cite_label_measures(metrics))
    return [item_count.cite(), *measures] if measures else []


def _cite_span_measures(project: Fact) -> Iterator[Citation]:
    agreement, kappas = project["figures"]["spans"]["agreement"], project["attribute_kappas"]
    measures = [agreement["spans"][name] for name in ("exact_f1", "overlap_f1", "unitizing_alpha")]
    yield from (measure.cite(".3f") for measure in (*measures, agreement["links"]["f1"]) if measure.value is not None)
    if kappas["count"]:
        yield from (kappas["count"].cite(), kappas["min"].cite(".3f"))
        if f"{kappas['min'].value:.3f}" != f"{kappas['max'].value:.3f}":
            yield kappas["max"].cite(".3f")


def _cite_label_measures(metrics: Fact) -> Iterator[Citation]:
    for estimate in (metrics["fleiss_kappa"], metrics["krippendorff_alpha"]):
        if estimate["value"].value is None:
            continue
        yield estimate["value"].cite(".3f")
        if estimate["low"].value is not None:
            yield from (*_cite_wording("95"), estimate["low"].cite(".3f"), estimate["high"].cite(".3f"))


def _cite_fact_table(project: Fact) -> Iterator[Citation]:
    rules = project["rules"]
    yield from _cite_keys(rules, "corpus", "language")
    for genre in project["genres"].get_children():
        yield from _cite_keys(genre, "name", "judged")
    yield from _cite_present(rules, "splitter", "source")
    yield from map(Fact.cite, project["workers"]["routes"].get_children())
    yield from _cite_keys(project["counts"], "votes", "graded", "tainted", "pool", "retired")
    yield from _cite_keys(rules, "policy", "rule", "threshold")
    yield from _cite_present(rules["adaptive"], "allowance") if rules["adaptive"] else _cite_keys(rules, "judgments")
    yield rules["scheme_version"].cite()
    if rules["pay"]:
        yield from _cite_present(rules["pay"], "hit", "currency", "hourly")
