"""The questions of a scheme version, for comparing answers that were given under different versions."""

from typing import NamedTuple

from msgspec.structs import replace

from crowdgold_core.schemes.answers import Answer
from crowdgold_core.schemes.scheme import Scheme


class SchemeQuestion(NamedTuple):
    """A layer alone, or one attribute or link end of it."""

    layer: str
    attribute: str = ""
    end: str = ""


def get_questions(scheme: Scheme, answer: Answer) -> set[SchemeQuestion]:
    """Return the graded questions that `scheme` asks, and any others that `answer` answers."""
    questions = set()
    for layer in scheme.layers:
        questions.add(SchemeQuestion(layer.name))
        questions.update(
            SchemeQuestion(layer.name, attribute=attribute.name) for attribute in layer.compared_attributes
        )
        questions.update(SchemeQuestion(layer.name, end=end.name) for end in layer.ends)
    for mark in answer:
        questions.add(SchemeQuestion(mark.layer))
        questions.update(SchemeQuestion(mark.layer, attribute=name) for name, value in mark.attributes.items() if value)
        questions.update(SchemeQuestion(mark.layer, end=name) for name in mark.ends)
    return questions


def restrict_answer(answer: Answer, questions: set[SchemeQuestion]) -> Answer:
    """Return `answer` without the marks, attributes and link ends that are not in `questions`."""
    ends = [
        {name: target for name, target in mark.ends.items() if SchemeQuestion(mark.layer, end=name) in questions}
        for mark in answer
    ]
    kept = {index for index, mark in enumerate(answer) if SchemeQuestion(mark.layer) in questions}
    # Links may join links, so removing one can leave another without its target.
    while dangling := {index for index in kept if not kept.issuperset(ends[index].values())}:
        kept -= dangling
    new_indexes = {index: new_index for new_index, index in enumerate(sorted(kept))}
    marks = []
    for index in new_indexes:
        mark = answer[index]
        attributes = {
            name: value for name, value in mark.attributes.items() if SchemeQuestion(mark.layer, name) in questions
        }
        new_ends = {name: new_indexes[target] for name, target in ends[index].items()}
        marks.append(replace(mark, attributes=attributes, ends=new_ends))
    return tuple(marks)
