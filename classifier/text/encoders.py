"""Selects the pretrained encoders and locates their files."""

import hashlib
import os
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct, structs

from crowdgold_core.exceptions import UserError

ENCODERS_VARIABLE = "CROWDGOLD_ENCODERS"
NO_ENCODERS = "none"
PROMPT_RANGES = ()  # sentinel ranges that select the prompt's vector
WEIGHTS_FILENAME = "model.safetensors"  # never the pickled form
ENCODER_FILENAMES = (
    WEIGHTS_FILENAME,
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
)


class Encoder(Struct, frozen=True):
    name: str  # a name on the Hugging Face hub, or a directory
    layers: tuple[int, ...] = ()  # whose token vectors are averaged; none: the last, and the one two thirds up
    prompt: str = ""  # put after the sentence; the vectors of its masks are kept too
    revision: str = ""


# A middle layer retains more emotion information than the last, which is specialized for the pretraining task.
MPNET = Encoder("sentence-transformers/all-mpnet-base-v2", (8, 12))
ROBERTA = Encoder("FacebookAI/roberta-base", (8,), " It was <mask>. I feel <mask>.")
MULTILINGUAL = Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")


def choose_encoders(names: str, language: str, notes: list[str]) -> tuple[Encoder, ...]:
    """Return the encoders in the comma-separated `names`, which must all load, or else the defaults for `language`.

    If the defaults are unavailable, append the reason to `notes` and return none.
    """
    names = names.strip() or os.environ.get(ENCODERS_VARIABLE, "").strip()
    if names.lower() == NO_ENCODERS:
        return ()
    if names:
        known_encoders = {encoder.name: encoder for encoder in (MPNET, ROBERTA)}
        return tuple(
            _pin_revision(known_encoders.get(name) or Encoder(name))
            for name in map(str.strip, names.split(","))
            if name
        )
    try:
        return tuple(map(_pin_revision, (MPNET, ROBERTA) if language == "en" else (MULTILINGUAL,)))
    except UserError as error:
        notes.append(f"Trained without encoders, which would make it more accurate. {error}")
        return ()


def resolve_encoder_directory(encoder: Encoder) -> Path:
    """Return the directory of `encoder`, downloading it on first use."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise UserError(f"The encoder {encoder.name} needs the extra: pip install '.[encoders]' in Crowdgold's folder.")
    local_path = Path(encoder.name)
    directory = (
        local_path.resolve() if local_path.is_dir() else _find_cached_directory(encoder) or _download_encoder(encoder)
    )
    if not (directory / WEIGHTS_FILENAME).is_file():
        raise UserError(f"The encoder {encoder.name} has no {WEIGHTS_FILENAME}.")
    if local_path.is_dir() and encoder.revision and encoder.revision != _compute_weights_digest(directory):
        raise UserError(f"The encoder in {directory} has changed since the model was trained. Train it again.")
    return directory


def _pin_revision(encoder: Encoder) -> Encoder:
    directory = resolve_encoder_directory(encoder)
    if not Path(encoder.name).is_dir():
        return structs.replace(encoder, revision=directory.name)
    return structs.replace(encoder, name=str(directory), revision=_compute_weights_digest(directory))


def _compute_weights_digest(directory: Path) -> str:
    with (directory / WEIGHTS_FILENAME).open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()


def _find_cached_directory(encoder: Encoder) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        weights_path = try_to_load_from_cache(encoder.name, WEIGHTS_FILENAME, revision=encoder.revision or None)
    except ValueError as error:
        raise UserError(
            f"The encoder {encoder.name} is neither a folder nor a name on the Hugging Face hub."
        ) from error
    directory = Path(weights_path).parent if isinstance(weights_path, str) else None
    return directory if directory and all((directory / name).exists() for name in ENCODER_FILENAMES[:3]) else None


def _download_encoder(encoder: Encoder) -> Path:
    from huggingface_hub import snapshot_download

    try:
        file_patterns = [*ENCODER_FILENAMES, "vocab.*", "merges.txt", "*.model"]
        return Path(snapshot_download(encoder.name, revision=encoder.revision or None, allow_patterns=file_patterns))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(f"The encoder {encoder.name} could not be fetched ({type(error).__name__}).") from error
