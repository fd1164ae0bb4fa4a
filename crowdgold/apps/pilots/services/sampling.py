"""Draws a sample that is stratified by genre, as equally as the corpus allows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from random import Random

from corpus.models import Corpus, Segment
from corpus.nlp.clauses import create_splitter
from corpus.selectors.units import CorpusUnit, iterate_units
from corpus.services.documents import normalize_text
from crowdgold_core.batching import split_into_batches
from crowdgold_core.exceptions import UserError

OVERSAMPLING_FACTOR = 10  # duplicates and multi-clause sentences are filtered out


def draw_stratified_sample(corpus: Corpus, size: int, single_clauses: bool, rng: Random) -> list[CorpusUnit]:
    """Return up to `size` distinct sentences of `corpus`. If a genre is exhausted, the others fill the sample."""
    candidates = _sample_by_genre(iterate_units(corpus, "sentence"), size * OVERSAMPLING_FACTOR, rng)
    streams = [_filter_single_clauses(corpus, pool) if single_clauses else pool for pool in candidates]
    sample: dict[str, CorpusUnit] = {}
    for unit in filter(None, chain.from_iterable(zip_longest(*map(_remove_duplicates, streams)))):
        sample.setdefault(normalize_text(unit.text), unit)
        if len(sample) == size:
            break
    if not sample:
        raise UserError(f"{corpus.name!r} has no sentence of a single clause.")
    return list(sample.values())


def _sample_by_genre(sentences: Iterable[CorpusUnit], max_count: int, rng: Random) -> list[list[CorpusUnit]]:
    """Return up to `max_count` of `sentences` for each genre, in random order, by reservoir sampling."""
    pools: defaultdict[str, list[CorpusUnit]] = defaultdict(list)
    genre_counts = Counter[str]()
    for unit in sentences:
        pool = pools[unit.genre]
        genre_counts[unit.genre] += 1
        if len(pool) < max_count:
            pool.append(unit)
        elif (index := rng.randrange(genre_counts[unit.genre])) < max_count:
            pool[index] = unit
    return [rng.sample(pools[genre], len(pools[genre])) for genre in sorted(pools)]


def _remove_duplicates(pool: Iterable[CorpusUnit]) -> Iterator[CorpusUnit]:
    seen_texts: set[str] = set()
    for unit in pool:
        if (text := normalize_text(unit.text)) not in seen_texts:
            seen_texts.add(text)
            yield unit


def _filter_single_clauses(corpus: Corpus, pool: list[CorpusUnit]) -> Iterator[CorpusUnit]:
    """Yield the single-clause sentences of `pool`.

    Unsplit sentences are split on demand, to avoid splitting all of `corpus`.
    """
    for batch in split_into_batches(pool, 100):
        clauses = Segment.objects.filter(parent__in=[unit.segment_id for unit in batch])
        clause_counts = Counter[int | None](clauses.values_list("parent", flat=True))
        if unsplit_units := [unit for unit in batch if unit.segment_id not in clause_counts]:
            split_results = create_splitter(corpus.language).split(unit.text for unit in unsplit_units)
            clause_counts.update(
                {
                    unit.segment_id: len(split_result)
                    for unit, split_result in zip(unsplit_units, split_results, strict=True)
                }
            )
        yield from (unit for unit in batch if clause_counts[unit.segment_id] == 1)
