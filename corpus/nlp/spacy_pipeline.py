"""Loads spaCy's English pipeline. It is not on PyPI, so it is downloaded once unless it is installed."""

import asyncio
import os
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from crowdgold_core.exceptions import UserError
from crowdgold_core.file_locks import file_lock

if TYPE_CHECKING:
    from spacy.language import Language

PIPELINE_NAME = "en_core_web_sm"
PIPELINE_VERSION = "3.8.0"
CONDA_CHANNEL = "conda-forge"
PACKAGE_SHA256 = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"
PIPELINE_DIRECTORY_VARIABLE = "CROWDGOLD_SPACY_PIPELINE"
DOWNLOAD_TIMEOUT_SECONDS = 300


@cache
def load_english_pipeline() -> "Language":
    """Return the shared pipeline. Disable components with `pipe(texts, disable=[...])`, never by mutating it."""
    import spacy

    source = _resolve_pipeline_source()
    try:
        pipeline = spacy.load(source, exclude=["senter"])
    except (OSError, ValueError) as error:
        raise UserError(f"{source} holds no spaCy pipeline that loads: {_summarize_error(error)}") from error
    if pipeline.lang != "en" or not {"tagger", "parser"} <= set(pipeline.pipe_names):
        raise UserError(f"{source} is not an English spaCy pipeline with a tagger and a parser.")
    return pipeline


def _resolve_pipeline_source() -> Path | str:
    if configured_path := os.environ.get(PIPELINE_DIRECTORY_VARIABLE):
        return Path(configured_path).expanduser()
    if find_spec(PIPELINE_NAME):
        return PIPELINE_NAME
    return fetch_pipeline(user_cache_path("crowdgold") / f"{PIPELINE_NAME}-{PIPELINE_VERSION}")


def fetch_pipeline(directory: Path, channel: str = CONDA_CHANNEL, sha256: str = PACKAGE_SHA256) -> Path:
    """Download the pipeline into `directory` atomically, unless that exists, and return `directory`."""
    if directory.exists():
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with (
            file_lock(Path(f"{directory}.lock")),
            tempfile.TemporaryDirectory(dir=directory.parent) as temporary_directory,
        ):
            if not directory.exists():
                print(f"Fetching spaCy's English pipeline (13 MB, once) into {directory}", file=sys.stderr)
                package_directory = asyncio.run(
                    asyncio.wait_for(
                        _download_package(channel, sha256, Path(temporary_directory)), DOWNLOAD_TIMEOUT_SECONDS
                    )
                )
                (package_directory / "site-packages" / PIPELINE_NAME / f"{PIPELINE_NAME}-{PIPELINE_VERSION}").rename(
                    directory
                )
    except Exception as error:  # rattler's errors have no narrower base class
        raise UserError(
            f"Could not fetch spaCy's English pipeline from {channel} ({_summarize_error(error)}). Connect to the "
            f"internet and try again, or set {PIPELINE_DIRECTORY_VARIABLE} to a folder that holds {PIPELINE_NAME}."
        ) from error
    return directory


async def _download_package(channel: str, sha256: str, temporary_directory: Path) -> Path:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    query_results = await Gateway(cache_dir=temporary_directory / "index").query(
        [channel], ["noarch"], [f"spacy-model-{PIPELINE_NAME} =={PIPELINE_VERSION}"], recursive=False
    )
    expected_checksum = bytes.fromhex(sha256)
    for record in (record for records in query_results for record in records if record.sha256 == expected_checksum):
        # rattler takes an expected checksum but does not reject a package that differs from it.
        actual_checksum, _ = await download_and_extract(Client(), record.url, temporary_directory / "package")
        if actual_checksum != expected_checksum:
            raise ValueError("the download has the wrong checksum")
        return temporary_directory / "package"
    raise LookupError("it lists no package with the expected checksum")


def _summarize_error(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
