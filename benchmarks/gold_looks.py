"""Measures how distinguishable embedded clause gold is from real clauses: `python -m benchmarks.gold_looks
SENTENCES.csv`.

The sentences are split into clauses. Single-clause sentences are the gold, and the clauses of the others are the real
items.
"""

import os
import sys
import tempfile
from random import Random
from typing import Any


def print_leakage_report(title: str, gold: list[Any], real_clauses: list[Any]) -> None:
    from quality.services.gold.leakage import compute_leakage_features

    print(f"{title}: the share of gold, the share of real clauses, and how often the rule finds the gold in a HIT")
    for feature in compute_leakage_features(gold, real_clauses)[:6]:
        print(f"  {feature.rule:52} {feature.gold:4.0%} {feature.real:4.0%} {feature.found:4.0%}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["CROWDGOLD_HOME"] = home
        from crowdgold.runtime.startup import initialize_data_directory

        initialize_data_directory()
        from annotation.models import Item
        from annotation.services.gold.embedding import CarrierSentencePool
        from corpus.nlp.clauses import create_splitter
        from crowdgold_core.formats.tables import GENRE, TEXT, read_table
        from quality.services.gold.leakage import LeakageSample

        rows = [values for _, values, _ in read_table(sys.argv[1], [TEXT, GENRE.make_optional()])]
        split_rows = list(zip(rows, create_splitter("en").split(text for text, _ in rows), strict=True))
        single_clause_gold = [
            LeakageSample(text, [[0, len(text)]], genre) for (text, genre), clauses in split_rows if len(clauses) == 1
        ]
        real_clauses = [
            LeakageSample(text, [list(clause_range) for clause_range in clause], genre)
            for (text, genre), clauses in split_rows
            if len(clauses) > 1
            for clause in clauses
        ]
        carrier_pool, rng = CarrierSentencePool([Item(**sample._asdict()) for sample in real_clauses]), Random(1)
        embeddings = (
            (carrier_pool.embed_clause(sample.text, sample.genre, "", rng), sample) for sample in single_clause_gold
        )
        embedded_gold = [
            LeakageSample(embedding[0], [list(embedding[1][0])], sample.genre) if embedding else sample
            for embedding, sample in embeddings
        ]
        print(f"{len(single_clause_gold):,} gold, {len(real_clauses):,} real clauses")
        print_leakage_report("Underlined whole", single_clause_gold, real_clauses)
        print_leakage_report("Disguised", embedded_gold, real_clauses)


if __name__ == "__main__":
    main()
