"""Splits an iterable into batches. `itertools.batched` needs Python 3.12, and yields tuples."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Element = TypeVar("Element")


def split_into_batches(elements: Iterable[Element], batch_size: int) -> Iterator[list[Element]]:
    """Yield `elements` in lists of `batch_size`, reading one batch at a time. The last list may be shorter."""
    remaining = iter(elements)
    while batch := list(islice(remaining, batch_size)):
        yield batch
