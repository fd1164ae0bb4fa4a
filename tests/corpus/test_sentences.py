import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.nlp.sentences import find_sentence_ranges

CASES = [
    ("en", ["Dr. Smith met Mrs. J. K. Rowling at 3.30 p.m. on Jan. 4.", "She left!", "Did he?"]),
    ("en", ["He lives in the U.S.", "The U.S. Senate does not.", "See No. 5, e.g. Fig. 2."]),
    ("en", ['"Why?" she asked.', "“Because.”", "(He was sure.)", "Well... maybe not...", "Fine."]),
    ("en", ["One thing: it rained; we stayed - all day — Alas.", "Yahoo! is a name."]),
    ("en", ["i went home.", "it was late!", "so what"]),
    ("en", ["1. Buy milk, eggs, etc. and bread.", "2. Go to example.com today."]),
    ("en-GB", ["A line that is\r\nwrapped ends here.", "😀 So it does."]),
    ("en", ["`` It is over . ''", "We do n't care ."]),
    ("it", ["Il dott. Rossi e la sig.ra Bianchi parlano dell'odio.", "«Perché?» chiese.", "È l'art. 3."]),
    ("it", ["Mele, pere, ecc. sono buone.", "L'ha detto G. Verdi…", "Un po' di più: basta."]),
    ("ru", ["А. С. Пушкин родился в 1799 г. в Москве.", "«Почему?» — спросил он.", "— Не знаю!"]),
    ("ru", ["Он жил на ул. Ленина, т. е. в центре.", "Там есть книги, ручки и т. д.", "Это всё."]),
    ("ru", ["Он приехал в г. Тверь.", "Кто там? — спросила она.", "Это был я.", "Иван ушёл."]),
    ("de", ["Am 3. Oktober kam Dr. Weber.", "Er blieb."]),
    ("es", ["Vino ayer.", "¿Por qué?", "¡No sé!"]),
    ("hi", ["वह घर गया।", "फिर सो गया।"]),
    ("no-such-language", ["Aaa bbb.", "Ccc ddd?", "Eee"]),
]


def split_sentences(text, language):
    return [text[start:end] for start, end in find_sentence_ranges(text, language)]


@pytest.mark.parametrize(("language", "sentences"), CASES)
def test_sentence_splitter_recovers_joined_sentences(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_sentence_splitter_handles_scripts_without_spaces():
    assert split_sentences("他来了。你呢？「好。」走吧", "zh") == ["他来了。", "你呢？", "「好。」", "走吧"]


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\r\r", "\n \t\n\n"])
def test_sentence_splitter_splits_at_blank_line_after_abbreviation(gap):
    assert split_sentences(f" A title{gap}Ask Mr.{gap}more\n", "en") == ["A title", "Ask Mr.", "more"]


@pytest.mark.parametrize("unit", [".", ". ", "a", "a.", " ", "\n ", '." ', "A. "])
def test_sentence_splitter_covers_large_pathological_input(unit):
    text = "x" + unit * (1_000_000 // len(unit)) + "y"
    ranges = find_sentence_ranges(text, "en")
    assert (ranges[0][0], ranges[-1][1]) == (0, len(text))


@settings(derandomize=True, deadline=None)
@given(st.text("aB1я.!?… \r\n\"»)'。😀"), st.sampled_from(["en", "it", "ru", "de", ""]))
def test_sentence_splitter_omits_only_whitespace(text, language):
    sentence_texts = split_sentences(text, language)
    assert all(sentence_text and sentence_text == sentence_text.strip() for sentence_text in sentence_texts)
    assert "".join("".join(sentence_texts).split()) == "".join(text.split())
