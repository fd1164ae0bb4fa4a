import json
import subprocess
import sys
from itertools import islice, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.nlp.clauses import create_splitter
from corpus.nlp.clauses.ranges import ClauseWord, compute_clause_ranges
from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from tests.helpers.environment import get_shared_path

COMMAND = [sys.executable, "-m", "crowdgold"]


def split_clauses(sentence):
    [clauses] = create_splitter("en", "spacy").split([sentence])
    return [" … ".join(sentence[start:end] for start, end in clause) for clause in clauses]


@pytest.mark.parametrize(
    "clauses",
    [
        ["She wants to leave the city."],
        ["He opened the door and walked in."],
        ["It rained,", "but we stayed outside."],
        ["The man … left early.", "who called you"],
        ["I think", "that she knows", "where he lives."],
        ["We will go", "even if it rains."],
        ["This is", "what I want to do."],
        ["I am not sure", "why."],
        ["She needs a book", "to read."],
        ["They made an effort to help."],
        ["The plan, … will fail.", "I think,"],
        ["He said,", "“I can’t come.”"],
        ["He said ,", "`` I ca n't come . ''"],
        ["I 'm glad", "you 've come ."],
        ["The film … is long .", "-LRB- which I saw twice -RRB-"],
        ["I cried 😭😭", "because you left 💔"],
        ["Do you know", "when the train leaves?"],
        ["In 1923,", "the army left,", "and the king returned."],
        ["“The market is nervous,”", "said John Smith, president of Acme."],
        ["“It's a mess,”", "he said, adding", "that talks would resume."],
        ["Demand was weak,", "so the company cut prices."],
        ["Call me", "when you get in", "so we can talk."],
        ["Markets in turmoil"],
        ["?!"],
    ],
)
def test_splitter_follows_treebank_clause_boundaries(clauses):
    first, _, rest = clauses[0].partition(" … ")
    assert split_clauses(" ".join([first, *clauses[1:], rest]).strip()) == clauses


def test_splitter_returns_code_point_ranges_without_whitespace():
    assert list(create_splitter("en-US", "spacy").split(["  😀 It works.\t", "", " "])) == [[((2, 13),)], [], []]


def test_clause_ranges_never_split_word():
    words = [
        ClauseWord(0, "I", 1),
        ClauseWord(2, "e", 1),
        ClauseWord(3, "-", 1),
        ClauseWord(4, "mailed", 2),
        ClauseWord(11, "it", 2),
    ]
    assert compute_clause_ranges("I e-mailed it", words) == [((0, 10),), ((11, 13),)]


def test_splitter_rejects_non_english_language():
    with pytest.raises(UserError, match=r"only in English.* it"):
        create_splitter("it")


def test_splitter_streams_infinite_input():
    assert list(islice(create_splitter("en", "spacy").split(repeat("It works. " * 5)), 2))


WORDS = "I you know think that and but if who because left is 'm n't uh , . : ! ( ) \" `` -LRB- -- 😀 я \t \u200d \0"


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*WORDS.split(" "), *[" "] * 3])), st.sampled_from([" ", ""]))
def test_splitter_assigns_each_character_to_one_clause(words, joiner):
    sentence = joiner.join(words)
    [clauses] = create_splitter("en", "spacy").split([sentence])
    assert clauses == sorted(clauses)
    pieces = [sentence[start:end] for start, end in sorted(part for clause in clauses for part in clause)]
    assert all(piece and piece == piece.strip() for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(sentence.split())
    for clause in clauses if len(clauses) > 1 else []:
        letters = "".join(
            character for start, end in clause for character in sentence[start:end] if character.isalpha()
        )
        assert letters not in ("", "and", "but", "that", "if", "because")


def run_clauses_command(path):
    return subprocess.run([*COMMAND, "clauses", "--splitter", "spacy", path], capture_output=True, text=True)


def test_clauses_command_writes_one_record_per_line(tmp_path):
    lines = ["I left because it rained.", "", "😀\u2028 café", "I know that it works and " * 200, "!" * 50_000, "End"]
    path = tmp_path / "sentences.txt"
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    records = [json.loads(line) for line in run_clauses_command(path).stdout.splitlines()]
    assert [record["text"] for record in records] == lines
    assert records[0]["clauses"] == [{"ranges": [[0, 6]]}, {"ranges": [[7, 25]]}]
    assert records[1]["clauses"] == []
    assert len(records[3]["clauses"]) > 300


def test_clauses_command_rejects_overlong_line_before_output(tmp_path):
    path = tmp_path / "sentences.txt"
    path.write_text("Fine.\n" * 10_000 + "a" * (limits.MAX_TEXT_LENGTH + 1))
    result = run_clauses_command(path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "line 10001" in result.stderr


def test_splitter_meets_boundary_f1_threshold_on_masc():
    scorer = [sys.executable, get_shared_path("tools/score_clauses.py"), get_shared_path("data/trees-masc")]
    report = subprocess.check_output([*scorer, *COMMAND, "clauses", "--splitter", "spacy"], text=True)
    assert float(report.split()[-1]) >= 0.90
