from importlib.util import find_spec

import numpy as np
import pytest

import classifier
from classifier.dataset import Passage
from classifier.dataset_reader import read_dataset
from classifier.model_file import write_model
from classifier.text import encoders
from classifier.text.encoders import ENCODERS_VARIABLE, Encoder, choose_encoders, resolve_encoder_directory
from classifier.text.vectors import compute_vectors
from classifier.training import train_model
from crowdgold_core.exceptions import UserError
from crowdgold_core.progress import ignore_progress
from tests.helpers.environment import skip_unless

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def small():
    skip_unless(find_spec("transformers"), "the encoders extra is not installed")
    try:
        return resolve_encoder_directory(Encoder(SMALL_ENCODER))
    except UserError as error:
        skip_unless(False, str(error))


def test_encoder_generalizes_to_unseen_words(small, corpus_files, tmp_path):
    model = train_model(read_dataset(*corpus_files), encoders=SMALL_ENCODER, curve=False).model
    texts = [f"The baker was {word} when the bell rang." for word in ("glad", "petrified", "enraged")]
    assert [prediction.label for prediction in model.predict(texts)] == ["joy", "fear", "anger"]
    assert model.card.features.encoders == (Encoder(SMALL_ENCODER, revision=small.name),)
    write_model(model, tmp_path / "encoded.model")
    assert classifier.predict(tmp_path / "encoded.model", texts) == model.predict(texts)


def test_encoder_mean_pools_span_tokens(small):
    from transformers import AutoModel, AutoTokenizer

    sentence, long_text = "I do n't care , but you cry .", "word " * 3_000 + "end"
    passages = [Passage(sentence, ((16, 29),)), Passage(long_text, ((15_000, 15_003),))]
    encoder = Encoder(SMALL_ENCODER, layers=(3,), prompt=" I feel [MASK].")
    spans, prompts = compute_vectors([encoder], [sentence], passages, ignore_progress, use_cache=True)
    tokens = AutoTokenizer.from_pretrained(small)("I don't care, but you cry. I feel [MASK].", return_tensors="pt")
    states = AutoModel.from_pretrained(small)(**tokens, output_hidden_states=True).hidden_states[3][0].detach().numpy()
    # [CLS] i don ' t care , | but you cry . | i feel [MASK] . [SEP]
    assert spans[0] == pytest.approx(states[7:11].mean(axis=0), abs=0.06)
    assert prompts[0] == pytest.approx(states[13], abs=0.15)
    assert np.isfinite(spans).all()
    cached_spans, _ = compute_vectors(
        [encoder], [sentence], passages, lambda *step: pytest.fail("read twice"), use_cache=True
    )
    assert (cached_spans == spans).all()


def test_choose_encoders_without_extra_skips_default_and_rejects_explicit(monkeypatch):
    monkeypatch.delenv(ENCODERS_VARIABLE)
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    notes = []
    assert choose_encoders("", "en", notes) == ()
    assert "Trained without encoders" in notes[0] and "[encoders]" in notes[0]
    with pytest.raises(UserError, match="needs the extra"):
        choose_encoders(SMALL_ENCODER, "en", [])


def test_choose_encoders_skips_default_when_offline(small, monkeypatch, tmp_path):
    monkeypatch.delenv(ENCODERS_VARIABLE)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: (_ for _ in ()).throw(ConnectionError()))
    notes = []
    assert choose_encoders("", "it", notes) == ()
    assert "multilingual-MiniLM-L12-v2 could not be fetched" in notes[0]


def test_choose_encoders_rejects_directory_without_safetensors(small, tmp_path):
    with pytest.raises(UserError, match=r"has no model\.safetensors"):
        choose_encoders(str(tmp_path), "en", [])


def test_pinned_encoder_rejects_changed_weights(small, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"one")
    (pinned,) = choose_encoders(str(tmp_path), "en", [])
    (tmp_path / "model.safetensors").write_bytes(b"two")
    with pytest.raises(UserError, match="has changed since"):
        resolve_encoder_directory(pinned)
