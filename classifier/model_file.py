"""Reads and writes model files: a ZIP file of a JSON card and NumPy arrays. Nothing in one is executed or unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from classifier.card import ModelCard
from classifier.inference import ClassifierModel
from classifier.learning.learners import FittedLearners
from classifier.learning.linear import TfidfWeighting
from classifier.learning.stacking import StackingCalibrator
from classifier.text.counts import BLOCK_WEIGHTS, FEATURE_BLOCK_SIZE
from crowdgold_core import limits
from crowdgold_core.atomic_files import atomic_write
from crowdgold_core.exceptions import UserError

FORMAT_VERSION = 1
CARD_MEMBER = "model.json"
CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.DecodeError,
    KeyError,
    ValueError,
    EOFError,
    RuntimeError,
    OSError,
)


class ModelFileHeader(msgspec.Struct):
    format: int
    card: msgspec.Raw


def write_model(model: ClassifierModel, path: Path) -> None:
    with (
        atomic_write(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(CARD_MEMBER, "w") as member:
            member.write(msgspec.json.encode({"format": FORMAT_VERSION, "card": model.card}))
        for name, values in _iterate_arrays(model.learners):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def _iterate_arrays(learners: FittedLearners) -> Iterator[tuple[str, Any]]:
    for level, calibrator in learners.blends.items():
        yield f"{level}/columns", learners.weightings[level].columns
        yield f"{level}/idf", learners.weightings[level].idf
        yield f"{level}/svm", learners.svms[level]
        yield f"{level}/blend", calibrator.weights
        yield f"{level}/shares", calibrator.shares
    if learners.networks:
        yield "scaling", learners.scaling
        for name in learners.networks[0]:
            yield f"networks/{name}", np.stack([network[name] for network in learners.networks])


def read_model(path: Path) -> ClassifierModel:
    if not path.is_file():
        raise UserError(f"There is no model file at {path}.")
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_BYTES:
                raise UserError(f"{path.name} unpacks to more than {limits.MAX_UNPACKED_BYTES // 2**20:,} MB.")
            header = msgspec.json.decode(archive.read(CARD_MEMBER), type=ModelFileHeader)
            if header.format > FORMAT_VERSION:
                raise UserError(
                    f"{path.name} has model format {header.format}, from a newer Crowdgold. Upgrade to open it."
                )
            card = msgspec.json.decode(header.card, type=ModelCard)
            return ClassifierModel(card, _read_learners(archive, card))
        except (*CORRUPTION_ERRORS, MemoryError) as error:
            raise UserError(f"{path.name} is damaged or is not a Crowdgold model. Copy or train it again.") from error


def _read_learners(archive: zipfile.ZipFile, card: ModelCard) -> FittedLearners:
    def read_array(name: str, *shape: int, kind: str = "f") -> np.ndarray:
        """-1 in the shape stands for any length."""
        with archive.open(f"{name}.npy") as member:
            values = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # the checksum is compared at the member's end
        has_expected_shape = all(expected in (-1, length) for expected, length in zip(shape, values.shape, strict=True))
        if not has_expected_shape or values.dtype.kind != kind or not np.isfinite(values).all():
            raise ValueError(name)
        return values

    learners, label_count = FittedLearners(), len(card.labels)
    if label_count < 2 or not card.levels:
        raise ValueError(CARD_MEMBER)
    for level in card.levels:
        columns = read_array(f"{level}/columns", -1, kind="i")
        if not 0 <= columns.min() <= columns.max() < FEATURE_BLOCK_SIZE * len(BLOCK_WEIGHTS):
            raise ValueError(level)
        learners.weightings[level] = TfidfWeighting(columns, read_array(f"{level}/idf", len(columns)))
        learners.svms[level] = read_array(f"{level}/svm", len(columns) + 1, label_count)
        learner_count = 2 if card.features.encoders else 1
        feature_block_count = learner_count + (
            0 if len(card.levels) == 1 else learner_count if level == "clause" else 2
        )
        calibrator_weights = read_array(f"{level}/blend", feature_block_count * label_count + 1, label_count)
        learners.blends[level] = StackingCalibrator(calibrator_weights, read_array(f"{level}/shares", label_count))
    if card.features.encoders:
        learners.scaling = read_array("scaling", 2, -1)
        context = read_array("networks/context", -1, learners.scaling.shape[1], -1)
        fold_count, _, hidden_size = context.shape
        stacked = {
            "context": context,
            "span": read_array("networks/span", fold_count, -1, hidden_size),
            "hidden_bias": read_array("networks/hidden_bias", fold_count, 3, hidden_size),
            "output": read_array("networks/output", fold_count, hidden_size, 3 * label_count),
            "output_bias": read_array("networks/output_bias", fold_count, 1, 3 * label_count),
        }
        learners.networks = [{name: values[fold] for name, values in stacked.items()} for fold in range(fold_count)]
    return learners
