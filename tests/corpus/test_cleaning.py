import pytest

from corpus.nlp.cleaning import clean_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Thank you. (Applause) It was [laughs] fun. (Laughter and applause)", "Thank you. It was fun."),
        ('<?xml version="1.0"?><seg id="1">Fish &amp; <b>chip</b>s</seg><!-- note -->', "Fish & chips"),
        ("<p>One</p><p>Two<br/>three</p>", "One\n\nTwo three"),
        ("  Too\u00a0 many\t spaces \r\n\r\n\r\nhere ", "Too many spaces\n\nhere"),
        ("Grazie. (Applausi) Спасибо. (Смех)", "Grazie. Спасибо."),
    ],
)
def test_clean_removes_markup_transcript_cues_and_extra_whitespace(text, expected):
    assert clean_text(text) == expected


@pytest.mark.parametrize(
    "text",
    ["a < b and c > d", "I <3 you >_<", "Mail <ann@example.org>", "R&D &copy this", "(laughter is the best medicine)"],
)
def test_clean_preserves_text_resembling_markup(text):
    assert clean_text(text) == text
