"""Tests the readers of Label Studio and doccano exports."""

import json
from collections import Counter

import pytest
from hypothesis import given

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations import sources
from crowdgold_core.formats.annotations.doccano import read_doccano
from crowdgold_core.formats.annotations.imported_dataset import build_imported_dataset
from crowdgold_core.formats.annotations.label_studio import read_label_studio
from crowdgold_core.schemes.answers import format_label
from tests.core.formats.test_mae import FUZZ_SETTINGS, corrupt_source
from tests.helpers.environment import get_shared_path
from tests.helpers.standoff import infer_scheme_and_answers

TEXT = "go 🚀 moon and sun"


def build_region(region_id, start, end, text, **extra_fields):
    return {
        "id": region_id,
        "type": "labels",
        "value": {"start": start, "end": end, "text": text, "labels": ["SKY"]},
        **extra_fields,
    }


RESULT = [
    build_region("a", 6, 10, "moon"),
    build_region("b", 15, 18, "sun"),
    {"id": "a", "type": "choices", "from_name": "size", "value": {"start": 6, "end": 10, "choices": ["small"]}},
    {"type": "relation", "from_id": "a", "to_id": "b", "direction": "left", "labels": []},
]
TASKS = [
    {
        "id": 4,
        "data": {"body": TEXT, "source": "x"},
        "annotations": [
            {"completed_by": {"id": 2, "email": "ana@example.org"}, "result": RESULT},
            {"completed_by": 3, "result": [], "was_cancelled": True},
        ],
    },
    {"id": 5, "data": {"body": "Nobody saw this."}},
]
EXAMPLE = {
    "id": 1,
    "text": TEXT,
    "entities": [
        {"id": 7, "label": "SKY", "start_offset": 6, "end_offset": 10},
        {"id": 3, "label": "SKY", "start_offset": 15, "end_offset": 18},
    ],
    "relations": [{"id": 1, "from_id": 3, "to_id": 7, "type": "lights"}],
}


def test_read_label_studio_infers_label_scheme_from_choices():
    path = get_shared_path("data/exports/label-studio/choices.json")
    scheme, answers = infer_scheme_and_answers(read_label_studio([path]))
    tasks = json.loads(path.read_text(encoding="utf-8"))
    expected = [task["annotations"][0]["result"][0]["value"]["choices"][0] for task in tasks]
    assert [format_label(scheme, answer) for answer in answers] == expected


def test_read_label_studio_parses_spans_and_relations():
    parsed_files = read_label_studio([get_shared_path("data/exports/label-studio/spans_relations.json")])
    scheme, answers = infer_scheme_and_answers(parsed_files)
    # One of the 152 relations has two labels.
    assert Counter(scheme.layer[mark.layer].kind for answer in answers for mark in answer) == {"span": 239, "link": 153}
    first, text = answers[0], parsed_files.works[0].text
    ends = [text[slice(*first[end].ranges[0])] for end in first[4].ends.values()]
    assert (first[4].layer, ends, parsed_files.notes) == ("org:founded_by", ["Microsoft", "Bill Gates"], [])


def test_read_label_studio_handles_regions_skips_and_legacy_offsets(tmp_path):
    (path := tmp_path / "export.json").write_text(json.dumps(TASKS))
    parsed_files = read_label_studio([path])
    annotated, unannotated = parsed_files.works
    assert (annotated.annotator, annotated.document, annotated.columns, unannotated.tags) == (
        "ana@example.org",
        "4",
        {"source": "x"},
        None,
    )
    moon, sun, link = infer_scheme_and_answers(parsed_files)[1][0]
    assert (moon.ranges, moon.attributes, sun.ranges) == (((5, 9),), {"size": "small"}, ((14, 17),))
    assert link.ends == {"from": 1, "to": 0}


@pytest.mark.parametrize("name", ["spans_label_key.jsonl", "entities_relations_keys_ru.jsonl"])
def test_read_doccano_parses_real_spans(name):
    path = get_shared_path(f"data/exports/doccano/{name}")
    _, answers = infer_scheme_and_answers(read_doccano([path]))
    for line, answer in zip(path.read_text(encoding="utf-8").splitlines(), answers, strict=True):
        example = json.loads(line)
        entities = [
            [entity["start_offset"], entity["end_offset"], entity["label"]] for entity in example.get("entities", [])
        ]
        units = example["text"].encode("utf-16-le")
        expected = [
            (units[2 * start : 2 * end].decode("utf-16-le"), label)
            for start, end, label in example.get("label", entities)
        ]
        assert [(example["text"][slice(*mark.ranges[0])], mark.layer) for mark in answer] == expected


def test_read_doccano_parses_relations_and_categories(tmp_path):
    (path := tmp_path / "ana.jsonl").write_text(json.dumps(EXAMPLE))
    moon, _, link = infer_scheme_and_answers(read_doccano([path]))[1][0]
    assert (moon.ranges, link.layer, link.ends) == (((5, 9),), "lights", {"from": 1, "to": 0})
    path.write_text('{"text": "a", "label": ["x", "y"]}\n\n{"text": "b", "label": ["y"]}\n')
    scheme, answers = infer_scheme_and_answers(read_doccano([path]))
    assert [format_label(scheme, answer) for answer in answers] == ["x|y", "y"]


@pytest.mark.parametrize(
    ("read", "source", "message"),
    [
        (read_label_studio, '[\n{"data": {"text": "a"},\n oops}]', "x.json, line 3: broken JSON"),
        (read_label_studio, '[{"text": "a", "label": "b"}]', "not JSON-MIN"),
        (read_label_studio, '[{"data": {"a": ' + "[" * 99999, "nested too deeply"),
        (read_doccano, '{"text": "a", "label": []}\n{"text": "a", "label": [[0, 9, "X"]]}', "line 2: 0-9 is not a"),
        (read_doccano, '{"sentence": "a"}', "line 1 is not a doccano export"),
    ],
    ids=range(5),
)
def test_readers_reject_malformed_export_with_location(tmp_path, read, source, message):
    (path := tmp_path / "x.json").write_text(source)
    with pytest.raises(UserError, match=message):
        read([path])


@pytest.mark.parametrize(
    ("read", "export", "entries", "location"),
    [(read_label_studio, TASKS, 5, "task 5"), (read_doccano, EXAMPLE, 4, "line 1")],
    ids=["Label Studio", "doccano"],
)
def test_readers_reject_oversized_export_and_suggest_splitting(tmp_path, monkeypatch, read, export, entries, location):
    for name in ("a.json", "b.json"):
        size = (tmp_path / name).write_text(json.dumps(export))
    for limit, minimum_limit, message in [
        ("MAX_EXPORT_ENTRIES", 2 * entries, f"b.json, {location}: .* may hold {2 * entries - 1} annotations"),
        ("MAX_EXPORT_BYTES", 2 * size, "b.json: .* MB"),
    ]:
        monkeypatch.setattr(sources, limit, minimum_limit - 1)
        with pytest.raises(UserError, match=f"{message}.* Import them in parts"):
            read([tmp_path])
        monkeypatch.setattr(sources, limit, minimum_limit)
        assert read([tmp_path]).works


JSON_FRAGMENTS = ["", "1", "-", '"', "null", "[]", "\\ud800", "\\u0000", " "]


@FUZZ_SETTINGS
@given(corrupt_source(json.dumps(TASKS), JSON_FRAGMENTS), corrupt_source(json.dumps(EXAMPLE), JSON_FRAGMENTS))
def test_readers_parse_or_reject_corrupt_export(tmp_path, tasks, example):
    for read, source in ((read_label_studio, tasks), (read_doccano, example)):
        (path := tmp_path / "x.json").write_text(source)
        try:
            assert infer_scheme_and_answers(read([path]))[1]
        except UserError as error:
            assert "\n" not in str(error)


def test_label_studio_import_orders_repeated_annotations_by_time(tmp_path):
    def build_annotation(user, label, day):
        result = [{"type": "choices", "value": {"choices": [label]}}]
        return {"completed_by": user, "result": result, "created_at": f"2024-01-0{day}T10:00:00Z"}

    task = {
        "id": 1,
        "data": {"text": "Fine"},
        "annotations": [build_annotation(1, "good", 3), build_annotation(2, "good", 2), build_annotation(1, "bad", 1)],
    }
    (path := tmp_path / "export.json").write_text(json.dumps([task]))
    dataset = build_imported_dataset(read_label_studio([path]), None)
    [text] = dataset.texts
    judgments = [
        (judgment.annotator, format_label(dataset.scheme, dataset.answers[judgment.answer]))
        for judgment in text.judgments
    ]
    assert judgments == [("user-1", "bad"), ("user-2", "good"), ("user-1", "good")]


def test_read_doccano_accepts_json_array_with_float_ids(tmp_path):
    (path := tmp_path / "ana.json").write_text(
        json.dumps([{"id": 7.0, "text": TEXT, "label": [[6, 10, "SKY"]]}], indent=1)
    )
    [document] = read_doccano([path]).works
    assert (document.document, document.annotator, document.tags[0].ranges) == ("7", "ana", ((5, 9),))
