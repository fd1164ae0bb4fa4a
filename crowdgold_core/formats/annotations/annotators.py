"""Infers the annotators of MAE and brat files, which do not record them, from file and directory names."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from crowdgold_core.formats.annotations.records import GOLD_STANDARD, SOLE_ANNOTATOR, AnnotatedText, ParsedTag
from crowdgold_core.schemes.answers import normalize_label

AnnotatedFile = tuple[Path, str, str, list[ParsedTag]]  # path, display name, text and tags
GOLD_NAMES = {GOLD_STANDARD, "gold", "adjudicated", "adjudication"}


def assign_annotators(files: Sequence[AnnotatedFile]) -> list[AnnotatedText]:
    # A name on disk need not be valid text.
    paths = [Path(os.fsencode(os.path.normpath(file[0].absolute())).decode(errors="replace")) for file in files]
    names = _infer_documents_and_annotators(paths, [file[2] for file in files])
    annotated_texts = []
    copy_counts: Counter[tuple[str, str]] = Counter()
    # Annotators may name one text differently, and one annotator may have the same text twice.
    documents: dict[tuple[str, int], str] = {}
    for (_, location, text, tags), (document, annotator) in zip(files, names, strict=True):
        copy_counts[text, annotator] += 1
        document = documents.setdefault((text, copy_counts[text, annotator]), document)
        annotated_texts.append(
            AnnotatedText(
                location, document, text, GOLD_STANDARD if normalize_label(annotator) in GOLD_NAMES else annotator, tags
            )
        )
    return annotated_texts


def _infer_documents_and_annotators(paths: Sequence[Path], texts: Sequence[str]) -> list[tuple[str, str]]:
    """Return each file's document and annotator, using the first layout under which annotators share texts."""
    stems = [path.stem.removesuffix(".txt") for path in paths]
    parts = [stem.rpartition("_") for stem in stems]
    suffixed = [(document or suffix, suffix if document else "") for document, _, suffix in parts]
    root = os.path.commonpath([path.parent for path in paths])
    directories = [path.parent.relative_to(root).parts for path in paths]

    # document_annotator.xml, as MAE's agreement calculator expects. Numbered documents match the same pattern.
    by_name = Counter((document, directory) for (document, _), directory in zip(suffixed, directories, strict=True))
    by_text = Counter(zip((document for document, _ in suffixed), texts, directories, strict=True))
    if 2 * _count_repeated(by_text) > _count_repeated(by_name):
        return [(document, annotator or SOLE_ANNOTATOR) for document, annotator in suffixed]

    # One directory per annotator, at any depth: round-1/ana/text.xml or ana/round-1/text.xml.
    for depth in range(max(map(len, directories))):
        annotators = [directory[depth] if depth < len(directory) else SOLE_ANNOTATOR for directory in directories]
        shared_text_count = _count_repeated(Counter(text for text, _ in set(zip(texts, annotators, strict=True))))
        if shared_text_count and 10 * shared_text_count >= min(len(set(texts)), 100):
            return [
                (stem.removesuffix(f"_{annotator}"), annotator)
                for stem, annotator in zip(stems, annotators, strict=True)
            ]

    # ana.xml and omar.xml, on one text.
    if 2 * _count_repeated(Counter(texts)) > len(texts):
        document_by_text: dict[str, str] = defaultdict(lambda: f"text-{len(document_by_text) + 1}")
        return [(document_by_text[text], stem) for text, stem in zip(texts, stems, strict=True)]
    return [(stem, SOLE_ANNOTATOR) for stem in stems]


def _count_repeated(counts: Counter) -> int:
    return sum(count for count in counts.values() if count > 1)
