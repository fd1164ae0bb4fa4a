"""Small synthetic corpora in which a keyword in each clause determines its label."""

import csv
import random

KEYWORDS_BY_LABEL = {
    "joy": ["delighted", "happy", "cheerful", "thrilled"],
    "fear": ["terrified", "scared", "afraid", "frightened"],
    "anger": ["furious", "livid", "angry", "outraged"],
}
SUBJECTS = ["the baker", "my aunt", "the driver", "our teacher", "the nurse", "his brother", "the judge", "a neighbour"]
EVENTS = ["the train arrived", "the shop closed", "the letter came", "the meeting ended", "the bell rang"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def generate_sentences(count, seed=0):
    """Return `count` distinct (text, label, [(clause, label), ...]) tuples. A quarter have no emotion."""
    rng, labels_by_text = random.Random(seed), {}
    while len(labels_by_text) < count:
        label = [*KEYWORDS_BY_LABEL, "no-emotion"][len(labels_by_text) % 4]
        state = rng.choice(KEYWORDS_BY_LABEL.get(label, ["indoors", "upstairs", "outside", "downtown"]))
        main_clause = f"{rng.choice(SUBJECTS).capitalize()} was {state}"
        subordinate_clause = f"when {rng.choice(EVENTS)} on {rng.choice(DAYS)}."
        labels_by_text[f"{main_clause} {subordinate_clause}"] = (
            label,
            [(main_clause, label), (subordinate_clause, "no-emotion")],
        )
    return [(text, *rest) for text, rest in labels_by_text.items()]


def get_keyword_label(text):
    return next(
        (label for label, words in KEYWORDS_BY_LABEL.items() if any(word in text for word in words)), "no-emotion"
    )


def write_table(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_corpus(directory, count=160):
    """Write `count` sentences and their clauses to `directory`, and return both paths."""
    numbered_sentences = list(enumerate(generate_sentences(count)))
    sentence_rows = [
        (number, text, label, ("diary", "news")[number % 3 % 2]) for number, (text, label, _) in numbered_sentences
    ]
    clause_rows = [(number, *clause) for number, (_, _, clauses) in numbered_sentences for clause in clauses]
    return (
        write_table(directory / "sentences.csv", ["id", "text", "label", "genre"], sentence_rows),
        write_table(directory / "clauses.csv", ["sentence_id", "text", "label"], clause_rows),
    )
