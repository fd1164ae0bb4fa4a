"""Trains on exported corpora, predicts and evaluates. It does not need Django.

>>> import classifier
>>> classifier.predict("emotion.model", ["What a lovely morning!"])[0].label
'joy'
"""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from classifier.inference import ClassifierModel
    from classifier.predictions import Prediction


def load(path: str | PathLike[str]) -> "ClassifierModel":
    """Load the model file at `path` once, for many calls of `predict` and `annotate`."""
    from classifier.model_file import read_model  # lazy: the web process imports this package

    return read_model(Path(path))


def predict(path: str | PathLike[str], texts: str | Iterable[str]) -> "list[Prediction]":
    """Load the model file at `path`, and return a prediction for each of `texts`."""
    return load(path).predict(texts)
