"""Builds a 90% complete study with INSERT ... SELECT, so that a million items take minutes.

The text is synthetic and the workers are simulated. Each HIT has four items and one gold item, and the first worker has
far more HITs than the others. `crowdgold check`, which the benchmark times, verifies that the rows are consistent.
"""

import json
from decimal import Decimal
from random import Random
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, models
from django.db.models import Count, F, OuterRef, Subquery, Sum

from annotation.models import Hit, Item, Judgment, Project, Worker
from annotation.money import to_millionths
from annotation.services.assignment.lock import lock_project
from annotation.services.gold.creation import NewGold, add_gold
from annotation.services.projects import create_project, mark_project_ready
from annotation.services.recomputations import schedule_item_recomputation
from corpus.models import Corpus, Document, Segment, Upload
from corpus.services.documents import compute_text_digest
from crowdgold_core.accounts.models import User
from crowdgold_core.db import sql
from crowdgold_core.db.transactions import insert_prepared_rows, write_transaction
from crowdgold_core.schemes.answers import build_label_answer, encode_answer
from crowdgold_core.schemes.loading import load_scheme
from quality.metrics.cache import refresh_metrics
from quality.models import Result
from quality.services.recomputation import process_pending_recomputations

PROJECT_NAME = "study"
GOLD_COUNT = 300
TOP_WORKER_HIT_COUNT = 2_500
STRIDE = 7_919  # a prime: judging items in the order of its multiples imitates a shuffle
PREFIX_COUNT, SUFFIX_COUNT = 1_009, 1_013  # primes, so that a million pairs are distinct
GENRES = ("blog", "news", "novel")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]


def generate_phrase(rng: Random) -> str:
    return " ".join("".join(rng.choices(SYLLABLES, k=rng.randint(1, 3))) for _ in range(rng.randint(4, 12)))


def build_study(item_count: int) -> None:
    if connection.vendor == "sqlite":
        sql.execute_statement("PRAGMA cache_size = -1000000", [])
    lead = User.objects.create(username="benchmark", role="admin")
    with write_transaction():
        _create_temporary_tables(item_count)
        project = create_project(
            PROJECT_NAME, _create_corpus(item_count, lead), load_scheme("plutchik8"), "sentence", lead, simulated=True
        )
        _create_gold(project)
        _create_items(project, item_count)
        _create_judgments(project, item_count)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(apps.get_models())):
            sql.execute_statement(statement, [])
    if connection.vendor == "postgresql":
        sql.execute_statement("VACUUM ANALYZE", [])
    process_pending_recomputations(project)
    mark_project_ready(project)
    refresh_metrics(project.pk)


def _create_temporary_tables(item_count: int) -> None:
    scheme = load_scheme("plutchik8")
    sql.execute_statement("CREATE TEMPORARY TABLE numbers (n BIGINT)", [])
    sql.execute_statement(
        "WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n + 1 < %s)"
        " INSERT INTO numbers SELECT n FROM up",
        [3 * item_count],
    )
    for table, texts in {
        "labels": scheme.labels,
        "answers": [encode_answer(build_label_answer(scheme, label)) for label in scheme.labels],
    }.items():
        sql.execute_statement(f"CREATE TEMPORARY TABLE {table} (k INTEGER PRIMARY KEY, word TEXT)", [])
        insert_prepared_rows(table, ("k", "word"), enumerate(texts))


def _build_lookup_sql(table: str, key: str) -> str:
    return f"(SELECT word FROM {table} WHERE k = {key})"


def _build_json_sql(text: str) -> str:
    return f"CAST({text} AS JSONB)" if connection.vendor == "postgresql" else text


def _build_timestamp_sql(seconds: str) -> str:
    epoch = f"1767225600 + {seconds}"
    return f"to_timestamp({epoch})" if connection.vendor == "postgresql" else f"datetime({epoch}, 'unixepoch')"


def _insert_from_select(model: type[models.Model], source: str, **expressions: object) -> None:
    """Insert `expressions` selected from `source` into `model`'s table. Other columns get the model's defaults."""
    default_instance = model()
    fields: Any = model._meta.concrete_fields
    default_fields = [
        field
        for field in fields
        if field.column not in expressions and not field.primary_key and not field.has_db_default()
    ]
    columns = map(connection.ops.quote_name, [*expressions, *(field.column for field in default_fields)])
    values = [*(str(value).replace("%", "%%") for value in expressions.values()), *["%s"] * len(default_fields)]
    sql.execute_statement(
        f"INSERT INTO {model._meta.db_table} ({', '.join(columns)})"
        f" SELECT {', '.join(values)} FROM {source.replace('%', '%%')}",
        [field.get_db_prep_save(field.pre_save(default_instance, True), connection) for field in default_fields],
    )


def _create_corpus(item_count: int, lead: User) -> Corpus:
    genres = {genre: len(range(index, item_count, len(GENRES))) for index, genre in enumerate(GENRES)}
    totals = dict.fromkeys(("last_document_id", "document_count", "sentence_count"), item_count)
    corpus = Corpus.objects.create(name=PROJECT_NAME, owner=lead, genres=genres, column_names=["label"], **totals)
    upload = Upload.objects.create(corpus=corpus, complete=True)
    rng, labels = Random(item_count), load_scheme("plutchik8").labels
    prefixes, suffixes = ([generate_phrase(rng) for _ in range(size)] for size in (PREFIX_COUNT, SUFFIX_COUNT))
    columns = [json.dumps({"label": label}) for label in labels]
    rows = (
        (
            n + 1,
            corpus.pk,
            upload.pk,
            f"s{n}",
            text,
            compute_text_digest(text),
            GENRES[n % len(GENRES)],
            columns[(n + 1) % 10],
        )
        for n in range(item_count)
        for text in [f"{prefixes[n % PREFIX_COUNT]}, {suffixes[n % SUFFIX_COUNT]}.".capitalize()]
    )
    names = ("id", "corpus_id", "upload_id", "external_id", "text", "digest", "genre", "columns")
    insert_prepared_rows(Document._meta.db_table, names, rows)
    ranges = _build_json_sql("'[[0, ' || length(text) || ']]'")
    _insert_from_select(
        Segment, "corpus_document", id="id", document_id="id", kind="'sentence'", number=1, ranges=ranges
    )
    return corpus


def _create_gold(project: Project) -> None:
    """Create the gold before the corpus items, so its ids are 1 to GOLD_COUNT.

    An item's true label index is its id modulo 10.
    """
    rng, scheme = Random(0), project.scheme
    correct_answers = [build_label_answer(scheme, scheme.labels[number % 10]) for number in range(1, GOLD_COUNT + 1)]
    add_gold(project, [NewGold(generate_phrase(rng), [answer]) for answer in correct_answers], None)


def _count_finished_items(item_count: int) -> int:
    return item_count * 9 // 40 * 4


def _create_items(project: Project, item_count: int) -> None:
    is_finished = f"(id - 1) * {pow(STRIDE, -1, item_count)} % {item_count} < {_count_finished_items(item_count)}"
    _insert_from_select(
        Item,
        "corpus_document",
        **{"id": f"id + {GOLD_COUNT}", "project_id": project.pk, "document_id": "id", "segment_id": "id"},
        **{"text": "text", "genre": "genre", "target": 3},
        status=f"CASE WHEN {is_finished} THEN 'finished' ELSE 'open' END",
        open_slots=f"CASE WHEN {is_finished} THEN 0 ELSE 3 END",
        ticket=f"CASE WHEN NOT {is_finished} THEN -1 - id * 2654435761 % 4294967296 END",
    )
    # Of every 19 items, one has three distinct labels and six have two.
    is_tie = "id % 19 = 0"
    _insert_from_select(
        Result,
        "annotation_item WHERE status = 'finished'",
        **{"item_id": "id", "project_id": project.pk, "counted": 3, "top": _build_lookup_sql("labels", "id % 10")},
        state=f"CASE WHEN {is_tie} THEN 'split' ELSE 'decided' END",
        label=f"CASE WHEN {is_tie} THEN '' ELSE {_build_lookup_sql('labels', 'id % 10')} END",
        how=f"CASE WHEN {is_tie} THEN '' ELSE 'agreed' END",
        agreeing=f"CASE WHEN {is_tie} THEN 1 WHEN id % 19 < 7 THEN 2 ELSE 3 END",
    )


def _create_judgments(project: Project, item_count: int) -> None:
    """Create workers, HITs and judgments. HIT n holds judgment n % 3 of the group of four items with index n / 3."""
    worker_count, hit_count = max(20, item_count // 200), _count_finished_items(item_count) // 4 * 3
    worker_columns = {"id": "n + 1", "project_id": project.pk, "name": "'worker ' || n", "simulated": "TRUE"}
    _insert_from_select(Worker, f"numbers WHERE n <= {worker_count}", **worker_columns)
    is_top_worker = f"n % 3 = 0 AND n / 3 < {TOP_WORKER_HIT_COUNT}"
    worker = f"CASE WHEN {is_top_worker} THEN 1 ELSE 2 + n % {worker_count} END"
    gold = f"1 + CASE WHEN {is_top_worker} THEN n / 3 ELSE (n / {worker_count} + n % {worker_count}) % {GOLD_COUNT} END"
    real_item = f"{GOLD_COUNT + 1} + (n / 3 * 4 + {{}}) * {STRIDE} % {item_count}"
    slots = " || ', false], [' || ".join(f"({real_item.format(index)})" for index in range(4))
    pay, start, end = to_millionths(project.pay), _build_timestamp_sql("n"), _build_timestamp_sql("n + 40")
    _insert_from_select(
        Hit,
        f"numbers WHERE n < {hit_count}",
        **{"id": "n + 1", "project_id": project.pk, "worker_id": worker, "token": "'t' || n", "scheme_version": 1},
        **{"kind": "'work'", "state": "'submitted'", "pay": pay, "cost": pay},
        **{"leased_at": start, "expires_at": end, "submitted_at": end},
        slots=_build_json_sql(f"'[[' || {slots} || ', false]]'"),
    )
    item = f"CASE WHEN place = 4 THEN {gold} ELSE {real_item.format('place')} END"
    label_offset = "CASE WHEN place = 4 THEN CAST(n % 23 = 0 AS INTEGER) WHEN item % 19 = 0 THEN n % 3"
    label_offset += " ELSE CAST(item % 19 < 7 AND n % 3 = 2 AS INTEGER) END"
    label_key = f"(item + {label_offset}) % 10"
    _insert_from_select(
        Judgment,
        f"(SELECT n, place, {item} AS item FROM (SELECT n FROM numbers WHERE n < {hit_count}) AS h"
        " CROSS JOIN (SELECT k AS place FROM labels WHERE k < 5) AS p) AS slots"
        f" WHERE place < 4 OR item <= {GOLD_COUNT} ORDER BY n",
        **{"project_id": project.pk, "item_id": "item", "worker_id": worker, "hit_id": "n + 1", "as_gold": "place = 4"},
        **{
            "answer": _build_json_sql(_build_lookup_sql("answers", label_key)),
            "label": _build_lookup_sql("labels", label_key),
        },
        **{"started_at": start, "submitted_at": end},
        credit="CASE WHEN place < 4 THEN NULL WHEN n % 23 = 0 THEN 0 ELSE 1000 END",
    )
    _update_totals(project, item_count, hit_count)


def _update_totals(project: Project, item_count: int, hit_count: int) -> None:
    def aggregate_per_worker(model: Any, aggregate: Any) -> Subquery:
        return Subquery(model.objects.filter(worker=OuterRef("pk")).values("worker").annotate(n=aggregate).values("n"))

    project.workers.update(
        hits=aggregate_per_worker(Hit, Count("pk")),
        judgment_count=aggregate_per_worker(Judgment, Count("pk")),
        gold_seen=aggregate_per_worker(Judgment, Count("credit")),
        gold_credit=aggregate_per_worker(Judgment, Sum("credit")),
    )
    project.workers.update(earned=F("hits") * to_millionths(project.pay))
    with lock_project(project.pk) as queue:
        queue.last_document = queue.items = item_count
        queue.finished, queue.bought, queue.committed = (
            _count_finished_items(item_count),
            4 * hit_count,
            Decimal(hit_count) * project.pay,
        )
        schedule_item_recomputation(project.pk, range(1, GOLD_COUNT + 1))
