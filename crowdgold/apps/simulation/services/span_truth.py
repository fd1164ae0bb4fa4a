"""The ground truth and error model of simulated workers, for spans and links."""

import re
from collections.abc import Sequence
from pathlib import Path
from random import Random

from msgspec.structs import replace

from annotation.services.gold.span_files import read_span_gold
from crowdgold_core.schemes.answers import Answer, Mark, Range
from crowdgold_core.schemes.scheme import Attribute, Layer, Scheme
from crowdgold_core.schemes.validation import reorder_marks

WORD_PATTERN = re.compile(r"\w+(?:[-'’]\w+)*")


class SpanAnswerSimulator:
    """Simulates span and link answers.

    Accuracy is the probability that one link with its endpoints, or one unlinked mark, is correct.

    Otherwise the worker makes one of four equally likely errors: omitting it, extending a span by one word, choosing a
    wrong value, or adding a random mark. In a text with nothing to mark, only the last applies.
    """

    def __init__(self, scheme: Scheme, path: Path) -> None:
        self.scheme = scheme
        self.answers = {gold.text: gold.right[0] for gold in read_span_gold(path, scheme)[0]}

    def get_true_answer(self, text: str, ranges: list[list[int]] | None) -> Answer | None:
        return self.answers.get(text)

    def simulate_answer(self, correct_answers: Sequence[Answer], text: str, accuracy: float, rng: Random) -> Answer:
        marks, words = list(rng.choice(correct_answers)), [word.span() for word in WORD_PATTERN.finditer(text)]
        linked_indexes = {endpoint_index for mark in marks for endpoint_index in mark.ends.values()}
        units = [[index, *mark.ends.values()] for index, mark in enumerate(marks) if index not in linked_indexes]
        missed_units: list[list[int]] = []
        for unit in units or [[]]:
            if rng.random() < accuracy:
                continue
            error_kind = rng.choice(["miss", "boundary", "value", "extra"]) if unit else "extra"
            spans = [index for index in unit if marks[index].ranges]
            if error_kind == "miss" and self.scheme.layer[marks[unit[0]].layer].kind != "item":
                missed_units.append(unit)
            elif error_kind == "boundary" and spans:
                index = rng.choice(spans)
                marks[index] = replace(marks[index], ranges=_extend_by_one_word(marks[index].ranges, words, rng))
            elif error_kind == "extra" and self.scheme.has_spans:
                self._add_random_mark(marks, words, rng)
            else:
                self._set_wrong_value(marks, unit, rng)
        removed_indexes = {index for unit in missed_units for index in unit} - {
            index for unit in units if unit not in missed_units for index in unit
        }
        while referenced_indexes := removed_indexes & {
            endpoint_index
            for index, mark in enumerate(marks)
            if index not in removed_indexes
            for endpoint_index in mark.ends.values()
        }:
            removed_indexes -= referenced_indexes
        return reorder_marks(marks, [index for index in range(len(marks)) if index not in removed_indexes])

    def guess_answer(self, text: str, rng: Random) -> Answer:
        marks = [self._create_random_mark(layer, rng) for layer in self.scheme.layers if layer.kind == "item"]
        for _ in range(rng.randint(0, 2) if self.scheme.has_spans else 0):
            self._add_random_mark(marks, [word.span() for word in WORD_PATTERN.finditer(text)], rng)
        return tuple(marks)

    def _set_wrong_value(self, marks: list[Mark], unit: Sequence[int], rng: Random) -> None:
        options = [
            (index, attribute.name, wrong_values)
            for index in unit
            for attribute in self.scheme.layer[marks[index].layer].attributes
            if (
                wrong_values := [
                    name for name in attribute.names if name != marks[index].attributes.get(attribute.name)
                ]
            )
        ]
        if options:
            index, name, wrong_values = rng.choice(options)
            marks[index] = replace(marks[index], attributes=marks[index].attributes | {name: rng.choice(wrong_values)})

    def _add_random_mark(self, marks: list[Mark], words: Sequence[Range], rng: Random) -> None:
        """Add a link between random `words` to `marks`, or a random span if the scheme has no link between spans."""
        span_layers = [layer for layer in self.scheme.layers if layer.kind == "span"]
        endpoint_layers = {
            layer.name: [
                [span_layer for span_layer in span_layers if not endpoint.layers or span_layer.name in endpoint.layers]
                for endpoint in layer.ends
            ]
            for layer in self.scheme.layers
            if layer.kind == "link"
        }
        link_layers = [self.scheme.layer[name] for name, endpoints in endpoint_layers.items() if all(endpoints)]
        link_layer = rng.choice(link_layers) if link_layers else None
        for options in (endpoint_layers[link_layer.name] if link_layer else [span_layers]) if words else ():
            marks.append(replace(self._create_random_mark(rng.choice(options), rng), ranges=(rng.choice(words),)))
        if link_layer and words:
            endpoints = {
                endpoint.name: index
                for index, endpoint in enumerate(link_layer.ends, len(marks) - len(link_layer.ends))
            }
            marks.append(replace(self._create_random_mark(link_layer, rng), ends=endpoints))

    def _create_random_mark(self, layer: Layer, rng: Random) -> Mark:
        def choose_value(attribute: Attribute) -> str:
            return rng.choice(attribute.names or ("?",))

        return Mark(
            layer.name,
            {
                layer_attribute.name: choose_value(layer_attribute)
                for layer_attribute in layer.attributes
                if layer_attribute.values or layer_attribute.required
            },
        )


def _extend_by_one_word(ranges: tuple[Range, ...], words: Sequence[Range], rng: Random) -> tuple[Range, ...]:
    before = [((start, ranges[0][1]), *ranges[1:]) for start, end in words if end <= ranges[0][0]][-1:]
    after = [(*ranges[:-1], (ranges[-1][0], end)) for start, end in words if start >= ranges[-1][1]][:1]
    return rng.choice([*before, *after] or [ranges])
