"""Tests the benepar splitter with the real library and a tiny parser trained on two trees."""

import json
from importlib.util import find_spec

import pytest

from corpus.nlp.clauses import create_splitter
from corpus.nlp.clauses.constituents import MODEL_VARIABLE, compute_tree_clause_numbers, find_benepar_model
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import skip_unless

skip_unless(find_spec("benepar"), "the benepar extra is not installed")

TREES = [
    """(TOP (S (NP (NP (DT The) (NN man)) (SBAR (WHNP (WP who)) (S (VP (VBD came)))))
        (VP (VBD wanted) (S (VP (TO to) (VP (VB stay))))) (. .)))""",
    "(TOP (S (S (NP (PRP I)) (VP (VBD ran))) (CC and) (S (NP (PRP she)) (VP (VBD hid))) (. .)))",
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    import torch
    from benepar import InputSentence, char_lstm, nkutil
    from benepar.decode_chart import ChartDecoder
    from benepar.parse_chart import ChartParser
    from nltk import Tree

    class Example(InputSentence):
        tree = None

        def pos(self):
            return self.tree.pos()

    trees = [Tree.fromstring(text) for text in TREES]
    examples = [Example(words=tree.leaves()) for tree in trees]
    for example, tree in zip(examples, trees, strict=True):
        example.tree = tree
    tags = sorted({tag for tree in trees for _, tag in tree.pos()})
    torch.manual_seed(0)
    parser = ChartParser(
        tag_vocab={tag: index for index, tag in enumerate(["UNK", *tags])},
        label_vocab=ChartDecoder.build_vocab(trees),
        char_vocab=char_lstm.RetokenizerForCharLSTM.build_vocab([tree.leaves() for tree in trees]),
        hparams=nkutil.HParams(
            **dict.fromkeys(["use_chars_lstm", "use_encoder", "predict_tags", "force_root_constituent"], True),
            **dict.fromkeys(["char_lstm_input_dropout", "morpho_emb_dropout", "relu_dropout"], 0.0),
            **dict.fromkeys(["residual_dropout", "attention_dropout"], 0.0),
            **dict.fromkeys(["d_model", "d_ff", "d_label_hidden", "d_tag_hidden"], 64),
            use_pretrained=False,
            d_char_emb=16,
            d_kv=16,
            num_heads=2,
            num_layers=1,
            encoder_max_len=512,
            tag_loss_scale=5.0,
        ),
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    optimizer = torch.optim.Adam(parser.parameters(), lr=0.01)
    [(_, batch)] = parser.encode_and_collate_subbatches(examples, subbatch_max_tokens=1_000)
    for step in range(1, 301):
        optimizer.zero_grad()
        parser.compute_loss(batch).backward()
        optimizer.step()
        if step % 10 == 0 and parser.parse(examples) == trees:
            break
    torch.set_num_threads(threads)
    path = tmp_path_factory.mktemp("benepar") / "tiny.pt"
    torch.save({"config": parser.config, "state_dict": parser.state_dict()}, path)
    return path


@pytest.mark.filterwarnings("ignore:.*arg_constraints")
def test_splitter_uses_installed_benepar_model(checkpoint, monkeypatch):
    monkeypatch.setenv(MODEL_VARIABLE, str(checkpoint))
    selected_splitter = create_splitter("en")
    assert selected_splitter.name == "benepar"
    sentences = ["The man who came wanted to stay.", "", "I ran 😀 and she hid .", "a,(" * 200]
    *clauses, long_sentence_clauses = selected_splitter.split(sentences)
    assert clauses == [[((0, 7), (17, 32)), ((8, 16),)], [], [((0, 7),), ((8, 21),)]]
    assert max(end for clause in long_sentence_clauses for _, end in clause) == 600
    assert create_splitter("en", "spacy").name == "spacy"


@pytest.fixture
def subword_checkpoint(tmp_path):
    """Save an untrained parser whose transformer accepts 512 tokens, with one token per byte, including spaces."""
    import torch
    from benepar import nkutil
    from benepar.decode_chart import ChartDecoder
    from benepar.parse_chart import ChartParser
    from nltk import Tree
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizerFast

    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    (tmp_path / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    files = [str(tmp_path / name) for name in ("vocab.json", "merges.txt")]
    RobertaTokenizerFast(*files, model_max_length=512).save_pretrained(tmp_path / "encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    configuration = RobertaConfig(vocab_size=len(tokens), max_position_embeddings=514, **sizes)
    RobertaModel(configuration).save_pretrained(tmp_path / "encoder")
    parser = ChartParser(
        tag_vocab={"UNK": 0},
        label_vocab=ChartDecoder.build_vocab([Tree.fromstring(text) for text in TREES]),
        char_vocab=None,
        hparams=nkutil.HParams(
            **dict.fromkeys(["use_pretrained", "predict_tags", "force_root_constituent"], True),
            **dict.fromkeys(["use_chars_lstm", "use_encoder"], False),
            **dict.fromkeys(["d_model", "d_label_hidden", "d_tag_hidden"], 8),
            pretrained_model=str(tmp_path / "encoder"),
            tag_loss_scale=1.0,
        ),
    )
    torch.save({"config": parser.config, "state_dict": parser.state_dict()}, tmp_path / "subword.pt")
    return tmp_path / "subword.pt"


def test_splitter_handles_text_over_subword_token_limit(subword_checkpoint, monkeypatch):
    monkeypatch.setenv(MODEL_VARIABLE, str(subword_checkpoint))
    sentences = ["I ran.", "a,b;" * 125, "é" * 400, "été " * 120 + "été"]
    for sentence, clauses in zip(sentences, create_splitter("en").split(sentences), strict=True):
        ranges = sorted(text_range for clause in clauses for text_range in clause)
        assert "".join(sentence[start:end] for start, end in ranges).replace(" ", "") == sentence.replace(" ", "")


def test_tree_clause_numbers_count_only_subordinate_and_tensed_nodes():
    from nltk import Tree

    assert [compute_tree_clause_numbers(Tree.fromstring(text)) for text in TREES] == [
        [1, 1, 2, 2, 1, 1, 1, 1],
        [1, 1, 0, 2, 2, 0],
    ]


def test_splitter_locates_downloaded_model(tmp_path, monkeypatch):
    monkeypatch.delenv(MODEL_VARIABLE, raising=False)
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    assert create_splitter("en").name == "spacy"
    with pytest.raises(UserError, match="needs its extra and a model"):
        create_splitter("en", "benepar")
    (tmp_path / "models/benepar_en3").mkdir(parents=True)
    assert find_benepar_model() == str(tmp_path / "models/benepar_en3")


def test_splitter_rejects_missing_or_invalid_model(tmp_path, monkeypatch):
    monkeypatch.setenv(MODEL_VARIABLE, str(tmp_path / "model.pt"))
    with pytest.raises(UserError, match="does not exist"):
        create_splitter("en")
    (tmp_path / "model.pt").write_text("not a model")
    with pytest.raises(UserError, match="not a benepar model"):
        create_splitter("en")
