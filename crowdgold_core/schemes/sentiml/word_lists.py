"""The English words that the guidelines name, in lower case; verbs and nouns as lemmas."""


def _parse_word_list(words: str) -> frozenset[str]:
    return frozenset(words.split(", "))


NOT_MODIFIERS = {
    "an auxiliary or a copula": _parse_word_list("be, have, do, used, dare, need"),
    "a modal": _parse_word_list("can, could, may, might, must, will, would, shall, should, ought"),
    "a verb that leads on to another": _parse_word_list("get, keep, start, begin, help"),
}
FORCE_BY_INTENSIFIER = {
    **dict.fromkeys(
        _parse_word_list("scarcely, merely, somewhat, badly, unsurprisingly, so, little, poorly, slightly"), "low"
    ),
    **dict.fromkeys(
        _parse_word_list("very, extremely, a lot, well, again, more than ever before, not only, but also"), "high"
    ),
    **dict.fromkeys(_parse_word_list("absolutely, definitely, far more, significantly, strongly, too"), "high"),
}
MANNER_ADVERBS = _parse_word_list(
    "safely, tirelessly, grudgingly, gladly, easily, at least, comprehensively, peacefully, rightly, responsibly"
)
REVERSALS = _parse_word_list("abolish, decrease, limit, diminish, remove, eliminate, termination")
REVERSING_CONTEXTS = _parse_word_list("without, despite, if, even though")
NEGATORS = _parse_word_list("not, n't, never, no, none, nobody, nothing, nowhere, neither, nor, cannot")
FIRST_PERSON_PRONOUNS = _parse_word_list("i, me, myself, we, us, ourselves")
PERSONAL_PRONOUNS = FIRST_PERSON_PRONOUNS | _parse_word_list(
    "you, yourself, yourselves, he, him, himself, she, her, herself"
)
ANIMALS = _parse_word_list(
    "animal, pet, dog, puppy, cat, kitten, horse, cow, pig, sheep, goat, bird, chicken, fish, mouse, rat, rabbit, "
    "bear, wolf, fox, lion, tiger, elephant, monkey, whale, dolphin, shark, snake, insect, bee"
)
