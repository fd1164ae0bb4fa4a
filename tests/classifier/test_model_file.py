import io
import json
import random
import zipfile

import numpy as np
import pytest

import classifier
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import REPOSITORY_ROOT

TEXTS = ["The judge was outraged when the bell rang.", "Nothing happened.", "😀"]


def rewrite_model_member(model_path, tmp_path, member_name, transform):
    with (
        zipfile.ZipFile(model_path) as source_archive,
        zipfile.ZipFile(tmp_path / "altered.model", "w") as target_archive,
    ):
        for member in source_archive.namelist():
            target_archive.writestr(
                member, transform(source_archive.read(member)) if member == member_name else source_archive.read(member)
            )
    return tmp_path / "altered.model"


def serialize_array(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def test_load_round_trips_predictions_and_card(trained, model_path):
    loaded = classifier.load(model_path)
    assert loaded.annotate_sentences(TEXTS) == trained.model.annotate_sentences(TEXTS)
    assert loaded.card == trained.model.card


def test_model_file_records_sources_and_features_but_no_text(model_path):
    with zipfile.ZipFile(model_path) as archive:
        card = json.loads(archive.read("model.json"))["card"]
        assert not any(b"terrified" in archive.read(name) for name in archive.namelist())
    assert [(source["name"], source["rows"]) for source in card["sources"]] == [
        ("sentences.csv", 160),
        ("clauses.csv", 320),
    ]
    assert card["features"] == {"grammar": True, "predicted_clauses": True, "encoders": []}


def test_load_supports_format_1():
    (prediction,) = classifier.load(REPOSITORY_ROOT / "tests/samples/format-1.model").annotate(TEXTS[0])
    assert [prediction.label, *(clause.label for clause in prediction.clauses)] == ["anger", "anger", "no-emotion"]


def test_load_rejects_newer_format_with_version(model_path, tmp_path):
    with pytest.raises(UserError, match="format 2, from a newer Crowdgold"):
        classifier.load(rewrite_model_member(model_path, tmp_path, "model.json", lambda _: b'{"format": 2, "card": 0}'))


@pytest.mark.parametrize("array", [np.array([{}], dtype=object), np.zeros(3), np.full(4, np.nan), np.zeros((4, 1))])
def test_load_rejects_pickled_or_invalid_array(model_path, tmp_path, array):
    with pytest.raises(UserError, match="is damaged"):
        classifier.load(
            rewrite_model_member(model_path, tmp_path, "clause/shares.npy", lambda _: serialize_array(array))
        )


def test_load_rejects_corruption_that_affects_predictions(trained, model_path, tmp_path):
    original_bytes, rng, path = model_path.read_bytes(), random.Random(0), tmp_path / "damaged.model"
    expected = trained.model.predict(TEXTS)
    for attempt in range(80):
        offset = rng.randrange(len(original_bytes) - 900 if attempt % 2 else 0, len(original_bytes))  # ZIP directory
        path.write_bytes(
            original_bytes[:offset]
            + (bytes([original_bytes[offset] ^ 255]) + original_bytes[offset + 1 :] if attempt % 5 else b"")
        )
        try:
            assert classifier.predict(path, TEXTS) == expected
        except UserError as error:
            assert str(error).startswith("damaged.model ")
