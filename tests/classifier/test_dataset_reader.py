import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.dataset_reader import read_dataset
from classifier.text.detokenizer import Detokenizer
from crowdgold_core.exceptions import UserError
from tests.factories.classifier_corpora import write_table
from tests.helpers.environment import get_shared_path


def write_data_file(tmp_path, rows, header=("text", "label")):
    return write_table(tmp_path / "data.csv", header, rows)


def test_read_dataset_reads_published_corpus():
    directory = get_shared_path("data/emotion-corpus/original")
    dataset = read_dataset(*(directory / f"emotion_multigenre_corpus_{name}.txt" for name in ("setences", "clauses")))
    assert {level: len(examples) for level, examples in dataset.examples.items()} == {
        "sentence": 17_220 - 26,
        "clause": 29_938 - 26,
    }
    assert len(dataset.labels) == 9 and "noemotion" in dataset.labels and dataset.language == "en"
    sentence_texts = {sentence.sentence for sentence in dataset.examples["sentence"]}
    assert sum(clause.passage.sentence in sentence_texts for clause in dataset.examples["clause"]) > 29_800


def test_read_dataset_merges_label_spellings(tmp_path):
    rows = [("the one", "Joy"), ("the two", "joy "), ("the three", "joy"), ("the four", "No Emotion")]
    assert read_dataset(write_data_file(tmp_path, rows)).labels == ["joy", "No Emotion"]


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        (["joy", "fear", "other"], ["joy", "fear"]),
        (["joy", "guilt", "other-emotion"], ["joy", "guilt"]),
        (["sport", "politics", "other"], ["other", "politics", "sport"]),
    ],
)
def test_read_dataset_drops_other_only_for_emotion_labels(tmp_path, labels, kept):
    assert read_dataset(write_data_file(tmp_path, [(f"the {label}", label) for label in labels])).labels == kept


def test_read_dataset_keeps_ranges_of_clause_export(tmp_path):
    row = {"id": "s1_2", "text": "I know", "label": "joy", "sentence_id": "s1", "sentence": "I know that I know"}
    path = tmp_path / "clauses.jsonl"
    path.write_text(json.dumps(row | {"ranges": [[12, 18]], "simulated": True}))
    dataset = read_dataset(path)
    assert [clause.passage.ranges for clause in dataset.examples["clause"]] == [((12, 18),)]
    assert list(dataset.examples) == ["clause"] and dataset.sources[0].simulated


def test_read_dataset_groups_unmatched_clause_with_its_sentence(tmp_path):
    sentences = write_data_file(tmp_path, [("7", "The dog barked.", "fear")], ("id", "text", "label"))
    clauses = write_table(tmp_path / "c.csv", ("sentence_id", "text", "label"), [("7", "a cat mewed", "joy")])
    (clause,) = read_dataset(sentences, clauses).examples["clause"]
    assert (clause.passage.text, clause.sentence) == ("a cat mewed", "The dog barked.")


def test_read_dataset_detects_non_english_text(tmp_path):
    path = write_data_file(
        tmp_path, [("Il treno è in ritardo e io sono a casa", "anger"), ("Che bella giornata", "joy")]
    )
    assert read_dataset(path).language == "und"
    assert "does not look English" in read_dataset(path).notes[0]
    assert read_dataset(path, language="it-IT").language == "it"


def test_read_dataset_rejects_multi_label_row_with_line_number(tmp_path):
    with pytest.raises(UserError, match=r"line 3 has the labels fear\|joy"):
        read_dataset(write_data_file(tmp_path, [("the one", "joy"), ("the two", "fear|joy")]))


def test_read_dataset_requires_sentence_id_for_clauses(tmp_path):
    path = write_data_file(tmp_path, [("the one", "joy")])
    with pytest.raises(UserError, match="no sentence_id column"):
        read_dataset(path, path)


def test_detokenizer_reverses_treebank_tokens_and_maps_ranges():
    sentence = "`` It 's bad '' -LRB- really -RRB- , but I do n't care ."
    detokenizer = Detokenizer(sentence)
    assert detokenizer.text == "\"It's bad\" (really), but I don't care."
    assert detokenizer.extract_text(((sentence.index("but"), len(sentence)),)) == "but I don't care."


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "n't", "'s", "``", "''", "`", "-LRB-", "-RRB-", ",", " ", "\n", "\\/", "😀"])))
def test_detokenizer_maps_word_range_in_any_context(pieces):
    context = "".join(pieces)
    assert Detokenizer(f"{context}WORD{context}").extract_text(((len(context), len(context) + 4),)) == "WORD"
