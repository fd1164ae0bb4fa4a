import csv
from collections import Counter

import pytest
from msgspec.structs import replace

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.scheme_files import format_scheme_json, read_scheme
from crowdgold_core.schemes.answers import find_value
from crowdgold_core.schemes.changes import describe_changes
from crowdgold_core.schemes.loading import list_preset_names, load_scheme, parse_scheme, serialize_scheme
from crowdgold_core.schemes.scheme import AttributeValue
from tests.helpers.environment import REPOSITORY_ROOT

EKMAN_LABELS = {"joy", "surprise", "fear", "sadness", "disgust", "anger", "no-emotion", "other-emotion"}
SPAN_LAYER = {"name": "cue", "kind": "span", "key": "c"}


def build_label_layer(*values, **options):
    values = [{"name": value} if isinstance(value, str) else value for value in values]
    return {"name": "item", "attributes": [{"name": "label", "values": values, **options}]}


@pytest.mark.parametrize(
    ("name", "expected_labels"), [("ekman6", EKMAN_LABELS), ("plutchik8", EKMAN_LABELS | {"trust", "anticipation"})]
)
def test_emotion_presets_define_expected_labels(name, expected_labels):
    attribute = load_scheme(name).label_attribute
    assert set(attribute.names) == expected_labels
    assert all(value.definition and value.example and value.key.isdigit() for value in attribute.values)
    assert [value.name for value in attribute.values if value.write_in] == ["other-emotion"]
    assert [find_value(attribute, typed) for typed in ("NoEmotion", "other")] == ["no-emotion", "other-emotion"]


@pytest.mark.parametrize("name", list_preset_names())
def test_scheme_round_trips_through_storage_and_download(name, tmp_path):
    scheme = load_scheme(name)
    assert parse_scheme(serialize_scheme(scheme)) == scheme
    (tmp_path / "saved.JSON").write_text(format_scheme_json(scheme), encoding="utf-8-sig", newline="\r\n")
    assert read_scheme(tmp_path / "saved.JSON") == scheme


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "at least one layer"),
        ([{"name": "item"}], "asks nothing"),
        ([build_label_layer("No emotion", "no-emotion")], "'No emotion' and 'no-emotion' .* count as the same name"),
        ([build_label_layer("a", {"name": "b", "aliases": ["A"]})], "would mean both 'a' and 'b'"),
        ([build_label_layer("a|b")], "parts labels in exports"),
        ([build_label_layer("a", " ")], "Label 2 .* needs a name"),
        ([build_label_layer("a\nb")], "line break"),
        ([build_label_layer({"name": "a", "example": "\0"})], "The example of 'a' holds a NUL"),
        ([build_label_layer("a" * 201)], "the limit is 200"),
        ([build_label_layer(*map(str, range(501)))], "501 labels .* the limit is 500"),
        ([build_label_layer({"name": "a", "key": "x"}, {"name": "b", "key": "X"})], "'a' and 'b' both have the key"),
        ([build_label_layer({"name": "a", "key": "?"})], "must be one character"),
        ([build_label_layer("a", default="b")], "'b', is not one of its labels"),
        ([build_label_layer(multiple=True)], "no labels to tick"),
        ([build_label_layer({"name": "a", "colour": "red"})], "unknown field `colour`"),
        ([SPAN_LAYER, SPAN_LAYER], "count as the same name"),
        ([build_label_layer({"name": "a", "key": "c"}) | SPAN_LAYER], "'cue' and 'a' both have the key"),
        ([SPAN_LAYER, {"name": "on", "kind": "link"}], "needs ends"),
        ([SPAN_LAYER, {"name": "on", "kind": "link", "ends": [{"name": "to", "layers": ["x"]}]}], "names 'x'"),
        ([{"name": "on", "kind": "link", "ends": [{"name": "to"}]}], "no span layer"),
    ],
)
def test_scheme_validation_rejects_invalid_layers_with_location(layers, message):
    with pytest.raises(UserError, match=message):
        parse_scheme({"name": "own", "layers": layers})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", b'name = "a"\nlayers = [', "a.toml: "),
        ("a.json", b'{"name": "caf\xe9"}', "a.json is not UTF-8"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.csv", b"label,definition\nup,x\nUp,y\n", "a.csv: The labels 'up' and 'Up'"),
        ("a.csv", b"label,definition\n", "a.csv (lists no labels|has a header)"),
    ],
    ids=range(5),
)
def test_read_scheme_rejects_invalid_file_with_file_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_scheme(tmp_path / name)


def test_read_scheme_lists_presets_for_unknown_name():
    with pytest.raises(UserError, match="presets: ekman6, plutchik8"):
        read_scheme("plutchik")


def test_read_scheme_parses_spreadsheet_label_table(tmp_path):
    path = tmp_path / "weather.csv"
    path.write_bytes('Example;Label;Description\r\n"Sun; at last";fine;Café weather\r\n;wet;\r\n'.encode("utf-16"))
    scheme = read_scheme(path)
    assert scheme.name == "weather"
    assert scheme.label_attribute.values == (
        AttributeValue("fine", "Café weather", "Sun; at last"),
        AttributeValue("wet"),
    )


def test_describe_changes_lists_each_change():
    def build_scheme(*layers):
        return parse_scheme({"name": "own", "layers": layers})

    old = build_scheme(build_label_layer("a", "b", "c"))
    new = replace(
        build_scheme(build_label_layer("c", {"name": "a", "key": "1"}), build_label_layer("x", "y") | SPAN_LAYER),
        guidelines="Read.",
    )
    expected = ["Added cue", "Removed b", "Edited a", "Changed the order", "Changed the guidelines"]
    assert describe_changes(old, new) == expected
    assert describe_changes(old, old) == []


def test_demo_sentences_match_scheme_and_have_gold_for_every_label():
    with (REPOSITORY_ROOT / "crowdgold/apps/system/demo/sentences.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    gold = [row for row in rows if row["gold"] == "true"]
    assert {row["label"] for row in rows} == {row["label"] for row in gold} == set(load_scheme("plutchik8").labels)
    assert all(row["reason"] for row in gold)
    assert len({row["text"] for row in rows}) == len({row["id"] for row in rows}) == len(rows)
    assert min(Counter(row["genre"] for row in rows).values()) >= 50
