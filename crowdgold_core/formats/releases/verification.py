"""Checks a release against its own record, with no database."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.archives import extract_archives
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.checksums import (
    CHECKSUM_FILE,
    STATEMENT_CHECKSUM_FILE,
    compute_file_digest,
    find_checksum_differences,
    is_statement_reworded,
    list_release_files,
)
from crowdgold_core.formats.releases.citations import CITATIONS_FILE
from crowdgold_core.formats.releases.data_comparison import find_file_differences, format_differences
from crowdgold_core.formats.releases.derivation import derive_release
from crowdgold_core.formats.releases.document_comparison import build_document_checks
from crowdgold_core.formats.releases.reader import read_manifest
from crowdgold_core.formats.releases.summary import ReleaseProjectSummary
from crowdgold_core.progress import ProgressCallback

AUTHOR_FILE_PATTERN = re.compile(r"(LICEN[CS]E|CITATION)(\.(txt|md|cff|bib))?", re.IGNORECASE)


class VerificationResult(NamedTuple):
    differences: list[str]
    summaries: list[ReleaseProjectSummary]
    files: int
    fingerprint: str  # of the checksums, and so of every file that they cover
    is_statement_reworded: bool  # outside the authors' parts; this alone is no difference


def verify_release(path: Path, progress: ProgressCallback) -> VerificationResult:
    """Verify the release directory or zip at `path`. Raise UserError if its record cannot be recomputed at all."""
    with _open_release(path) as root, tempfile.TemporaryDirectory() as temporary_directory:
        present, derived_directory = list_release_files(root), Path(temporary_directory)
        try:
            summaries = derive_release(root, derived_directory, progress)
            mismatched_models = [summary.folder for summary in summaries if not summary.settler.is_model_reproducible()]
            manifest = read_manifest(root)
            document_checks = build_document_checks(root, manifest, summaries)
        except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise UserError(f"The record is damaged, so nothing can be recomputed: {str(error)[:200]!a}.") from None
        derived = list_release_files(derived_directory) | document_checks.keys()
        expected = {
            record.MANIFEST_FILE,
            *derived,
            *(name for summary in summaries for name in summary.settler.project.files),
        }
        if manifest.format > 1:
            expected |= {CITATIONS_FILE, STATEMENT_CHECKSUM_FILE}
        uses_crowd_model = any(summary.rules.rule == "model" for summary in summaries)
        differences = [
            f"{directory_name}/{record.MODEL_FILE}: it is not the model that the judgments give"
            for directory_name in mismatched_models
        ]
        for completed_count, name in enumerate(sorted(derived)):
            progress(completed_count, len(derived), "Comparing files")
            if name not in present:
                differences.append(f"{name}: it is missing")
            elif name in document_checks:
                differences += format_differences(name, document_checks[name]())
            else:
                differences += find_file_differences(root, derived_directory, name, uses_crowd_model=uses_crowd_model)
        unexpected_files = sorted(
            name for name in present - expected - {CHECKSUM_FILE} if not AUTHOR_FILE_PATTERN.fullmatch(name)
        )
        differences += [f"{name!a}: it is no part of the release" for name in unexpected_files]
        differences += find_checksum_differences(root, present, expected)
        fingerprint = compute_file_digest(root / CHECKSUM_FILE) if CHECKSUM_FILE in present else ""
        return VerificationResult(
            differences, summaries, len(expected), fingerprint, is_statement_reworded(root, present)
        )


@contextmanager
def _open_release(path: Path) -> Iterator[Path]:
    if not path.is_dir() and not (path.is_file() and path.suffix.lower() == ".zip"):
        raise UserError(f"{path} is neither a folder nor a .zip file." if path.exists() else f"{path} does not exist.")
    with extract_archives([path]) as (root,):
        # A zip contains the release's directory, and extraction often nests that in another.
        nested_manifests = (
            [] if (root / record.MANIFEST_FILE).exists() else list(root.glob(f"*/{record.MANIFEST_FILE}"))
        )
        yield nested_manifests[0].parent if len(nested_manifests) == 1 else root
