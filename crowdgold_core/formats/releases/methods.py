"""The methods paragraph of a paper, as a template that cites a project's metrics."""

from collections.abc import Iterator

from crowdgold_core.formats.releases.citations import Fact
from crowdgold_core.formats.releases.phrases import format_count, join_phrases
from crowdgold_core.scoring.metrics.tables import TITLES

RECRUITMENT_PHRASES = {
    "team": "from the authors' team",
    "invitation": "by invitation",
    "public": "through a public link",
    "prolific": "from Prolific",
    "platform": "from another crowd platform",
    "import": "whose work was imported from files",
    "simulation": "simulated",
}
AGGREGATION_DESCRIPTIONS = {
    "acc2": "An answer was accepted when at least two trusted workers gave it (ACC>=2).",
    "majority": "Labels were decided by majority vote among trusted workers; a tie gave no label.",
    "trust": "Labels were decided by a vote weighted by each worker's trust; a tie gave no label.",
    "model": "Labels were decided by a statistical model of each worker's confusions, fitted to the trusted judgments.",
}
DECISION_METHOD_PHRASES = {
    "agreed": "by agreement",
    "disputed": "by keeping the marks that both of two annotators made",
    "single": "by a single judgment, since only one was asked for",
    "majority": "by majority",
    "trust": "by weighted vote",
    "model": "by the model",
    "assisted": "by the model with a text classifier as its prior (model-assisted; none is in the test split)",
    "gold": "as gold that trusted workers did not contradict or that a lead confirmed",
    "adjudicated": "by adjudication",
    "carried": "by inheriting the label of their sentence or of an identical gold",
}
GOLD_ORIGINS = {
    "pilot_gold": "from a pilot's agreed labels",
    "sentence_gold": "from the labels of single-clause sentences in the sentence project",
    "votes_gold": "from this project's own votes",
}


def build_methods_template(project: Fact, seed: Fact) -> str:
    sentences = [
        *_describe_task(project),
        *_describe_judgments(project),
        *_describe_gold(project),
        *_describe_trust(project),
        *_describe_outcome(project, seed),
        *_describe_agreement(project),
    ]
    return " ".join(sentences)


def describe_recruitment(project: Fact) -> str:
    routes = project["workers"]["routes"]
    return join_phrases(f"{routes[route]:,} {RECRUITMENT_PHRASES[route]}" for route in routes.value)


def describe_clause_origins(rules: Fact) -> str:
    """Return the clause count of each origin as a phrase, or an empty string if the unit is not the clause."""
    origin_phrases = {
        "file": "the authors' own file",
        "splitter": f"{rules['splitter']}" if rules["splitter"] else "the splitter",
        "lead": "a lead's corrections",
    }
    origins = rules["clause_origins"]
    return join_phrases(f"{origin_phrases[origin]} ({origins[origin]:,})" for origin in origins.value or ())


def _describe_task(project: Fact) -> Iterator[str]:
    rules, scheme, judged = project["rules"], project["scheme"], project["figures"]["judged"]
    if scheme["labels"]:
        task = f"{'any' if project['figures']['ticks'] else 'one'} of {format_count(scheme['labels'], 'label')}"
    else:
        task = f"the layers {join_phrases(map(format, scheme['layers'].get_children()))}"
    total_phrase = f" (of {rules['items']:,} in the project)" if judged.value != rules["items"].value else ""
    yield (
        f"We annotated {format_count(judged, rules['unit'].value)}{total_phrase} with {task} (the scheme"
        f" {scheme['name']})."
    )
    if origin_phrases := describe_clause_origins(rules):
        yield f"The clauses were cut by {origin_phrases}."
    if rules["unfinished"]:
        yield f"The project was unfinished: {format_count(rules['unfinished'], 'item')} still needed judgments."


def _describe_judgments(project: Fact) -> Iterator[str]:
    rules, workers, counts = project["rules"], project["workers"], project["counts"]
    judgments = format_count(counts["judgments"], "judgment")
    if list(workers["routes"].value) == ["simulation"]:
        yield f"In all, {format_count(workers['count'], 'simulated worker')} gave {judgments}."
    elif workers["count"]:
        yield f"In all, {format_count(workers['count'], 'worker')} ({describe_recruitment(project)}) gave {judgments}."
    if counts["pilot_votes"]:
        discussed = f", {counts['discussed_votes']:,} of them after discussion" if counts["discussed_votes"] else ""
        yield f"A pilot's annotators gave {counts['pilot_votes']:,} of these in the pilot{discussed}."
    if adaptive := rules["adaptive"]:
        yield (
            f"An adaptive policy asked for up to {format_count(adaptive['cap'], 'judgment')} per item, within an"
            f" allowance, and for none once its label was {adaptive['sure_at']}% sure; a random"
            f" {adaptive['audit_percent']}% of items got three, as an audit."
        )
    elif rules["pay"] or rules["simulated"]:
        other_target_count = counts["other_target"]
        exception = (
            f", and for another number on {format_count(other_target_count, 'item')}" if other_target_count else ""
        )
        yield f"We asked for {format_count(rules['judgments'], 'trusted judgment')} per item{exception}."
    if counts["earlier_scheme"]:
        judgments_before_change = format_count(counts["earlier_scheme"], "judgment")
        yield f"The scheme or its guidelines changed during the work, after {judgments_before_change}."
    if counts["suggested"]:
        suggested = format_count(counts["suggested"], "judgment")
        yield f"In {suggested}, workers accepted marks that the editor had suggested."


def _describe_gold(project: Fact) -> Iterator[str]:
    counts = project["counts"]
    if not counts["pool"]:
        return
    origins = join_phrases(f"{counts[key]:,} {origin}" for key, origin in GOLD_ORIGINS.items() if counts[key])
    yield f"The gold pool held {format_count(counts['pool'], 'item')}{f', {origins}' if origins else ''}."
    if counts["embedded_gold"]:
        yield (
            f"So that it would not stand out, the gold was shown embedded in another sentence, in place of one of its"
            f" clauses, for {format_count(counts['embedded_gold'], 'item')}; the release holds the gold's own text."
        )
    if counts["unanswered_gold"]:
        yield f"No worker answered {counts['unanswered_gold']:,} of the gold items."


def _describe_trust(project: Fact) -> Iterator[str]:
    rules, workers, counts = project["rules"], project["workers"], project["counts"]
    if workers["graded"]:
        yield (
            f"We graded {format_count(workers['graded'], 'worker')} on gold, and discarded all the work of those who"
            f" scored under {rules['threshold']}%."
        )
        yield from _describe_further_tests(project)
        if workers["ungraded_trusted"]:
            yield f"The work of {format_count(workers['ungraded_trusted'], 'worker')} counted without any grade."
    elif not workers["reported"]:
        yield "No worker was graded on gold items."
    if counts["kept_credit"]:
        yield f"For {format_count(counts['kept_credit'], 'answer')}, the grade is from an earlier state of the gold."
    if workers["reported"]:
        reported = format_count(workers["reported"], "worker")
        yield f"For {reported}, trust and exclusion are as the original platform reported them."
    if workers["rejected"]:
        yield f"A lead rejected the work of {format_count(workers['rejected'], 'worker')}."
    if workers["tainted"]:
        excluded = f"{format_count(workers['tainted'], 'worker')} and {format_count(counts['tainted'], 'judgment')}"
        yield f"This excluded {excluded} ({counts['tainted_percent']:.1f}%)."


def _describe_further_tests(project: Fact) -> Iterator[str]:
    rules, counts = project["rules"], project["counts"]
    if rules["adaptive"]:
        yield "We also discarded the work of those whose latest answers to gold were far under that threshold."
    # Only judgments that have a `hit_kind` are tested, and trust rule 1 recorded none.
    if not counts["screened"] or rules["policy"].value == "paper" or not rules["threshold"]:
        return
    strategies = "kept giving one answer while missing gold"
    if not rules["adaptive"]:
        strategies += ", or whose answers to gold turned to guessing by a likelihood-ratio test"
    scope = ""
    if counts["screened"].value < counts["judgments"].value:
        scope = f" This applied to {counts['screened']:,} of the judgments."
    yield f"Whatever their score, we discarded the work of those who {strategies}.{scope}"


def _describe_outcome(project: Fact, seed: Fact) -> Iterator[str]:
    rules, counts, decided = project["rules"], project["counts"], project["figures"]["decided"]
    methods = join_phrases(f"{decided[method]:,} {DECISION_METHOD_PHRASES[method]}" for method in decided.value)
    if rules["rule"].value != "acc2" or rules["judgments"].value > 1 or decided["agreed"]:
        yield AGGREGATION_DESCRIPTIONS[rules["rule"].value]
    if project["figures"]["ticks"]:
        yield "Each label of an item was decided separately."
    yield f"The corpus holds {format_count(counts['decided'], rules['unit'].value)}, decided as follows: {methods}."
    if counts["undecided"]:
        yield f"Another {counts['undecided']:,} got no label, and are listed as undecided."
    if counts["unjudged"].value > 0:
        yield f"The release leaves out {format_count(counts['unjudged'], 'item')} that nobody had judged."
    yield (
        f"We split the corpus into {counts['train']:,} training, {counts['dev']:,} development and {counts['test']:,}"
        f" test items (80/10/10 on average, seed {seed}), keeping each sentence with its clauses and its duplicates."
    )


def _describe_agreement(project: Fact) -> Iterator[str]:
    metrics = project["figures"]
    if metrics["spans"]:
        measures = list(_describe_span_measures(project))
        items = format_count(metrics["spans"]["agreement"]["items"], "item")
    else:
        defined_names = [name for name in TITLES if metrics[name]["value"].value is not None]
        measures = [f"{TITLES[name]} was {_format_estimate(metrics[name])}" for name in defined_names]
        items = format_count(metrics["fleiss_kappa"]["items"], "audit item" if metrics["audit_only"] else "item")
    if measures:
        yield f"Among trusted workers, on {items} with two judgments or more, {join_phrases(measures)}."
    else:
        reason = "" if metrics["spans"] else metrics["fleiss_kappa"]["undefined"].value
        yield f"Agreement is undefined. {reason}".strip()


def _describe_span_measures(project: Fact) -> Iterator[str]:
    agreement, kappas = project["figures"]["spans"]["agreement"], project["attribute_kappas"]
    measures = {
        "F1 on exact spans": agreement["spans"]["exact_f1"],
        "F1 on overlapping spans": agreement["spans"]["overlap_f1"],
        "Krippendorff's unitizing alpha": agreement["spans"]["unitizing_alpha"],
        "F1 on links": agreement["links"]["f1"],
    }
    yield from (f"{name} was {measure:.3f}" for name, measure in measures.items() if measure.value is not None)
    if kappas["count"]:
        is_range = round(kappas["min"].value, 3) != round(kappas["max"].value, 3)
        extremes = f"{kappas['min']:.3f} to {kappas['max']:.3f}" if is_range else f"{kappas['min']:.3f}"
        yield f"Fleiss' kappa on {format_count(kappas['count'], 'attribute')} was {extremes}"


def _format_estimate(estimate: Fact) -> str:
    if estimate["low"].value is None:
        return f"{estimate['value']:.3f}"
    return f"{estimate['value']:.3f} (95% interval {estimate['low']:.3f} to {estimate['high']:.3f})"
