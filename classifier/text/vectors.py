"""Computes the encoders' vectors for passages, or reads them from the cache."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from classifier.dataset import Passage
from classifier.text.cache import FeatureCache
from classifier.text.encoders import PROMPT_RANGES, Encoder
from corpus.nlp.clauses import ClauseRanges
from crowdgold_core.batching import split_into_batches
from crowdgold_core.progress import ProgressCallback

CACHE_VERSION = 1  # increment when pooling or text normalization changes
TOKENIZER_BATCH_SIZE = 20_000
CACHE_WRITE_BATCH_SIZE = 200


def compute_vectors(
    encoders: Sequence[Encoder],
    sentences: Sequence[str],
    passages: Sequence[Passage],
    progress: ProgressCallback,
    use_cache: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a vector for each of `passages`, and the prompt vectors of each of `sentences`."""
    spans, prompts = [], [np.empty((len(sentences), 0), np.float16)]
    for encoder in encoders:
        prompt_passages = [Passage(sentence, PROMPT_RANGES) for sentence in sentences if encoder.prompt]
        vectors_by_passage = _get_encoder_vectors(
            encoder, list(dict.fromkeys([*passages, *prompt_passages])), progress, use_cache
        )
        spans.append(np.stack([vectors_by_passage[passage] for passage in passages]))
        if prompt_passages:
            prompts.append(np.stack([vectors_by_passage[passage] for passage in prompt_passages]))
    return np.hstack(spans), np.hstack(prompts)


def _get_encoder_vectors(
    encoder: Encoder, passages: list[Passage], progress: ProgressCallback, use_cache: bool
) -> dict[Passage, np.ndarray]:
    cache = FeatureCache((CACHE_VERSION, encoder))
    cached_entries = cache.read_entries(passages) if use_cache else ()
    vectors_by_passage = {passages[index]: np.frombuffer(value, np.float16) for index, value in cached_entries}
    missing: dict[str, list[ClauseRanges]] = defaultdict(list)
    for passage in passages:
        if passage not in vectors_by_passage:
            missing[passage.sentence].append(passage.ranges)
    encoded_sentences, encoded_count = _encode_sentences(encoder, missing), 0
    for batch in split_into_batches(encoded_sentences, CACHE_WRITE_BATCH_SIZE):
        vectors = {passage: vector.astype(np.float16) for sentence in batch for passage, vector in sentence}
        vectors_by_passage.update(vectors)
        if use_cache:
            cache.write_entries((passage, vector.tobytes()) for passage, vector in vectors.items())
        encoded_count += len(batch)
        progress(encoded_count, len(missing), f"Reading with {encoder.name.rpartition('/')[2]}")
    return vectors_by_passage


def _encode_sentences(
    encoder: Encoder, missing: dict[str, list[ClauseRanges]]
) -> Iterator[list[tuple[Passage, np.ndarray]]]:
    remaining = iter(missing.items())
    while chunk := dict(islice(remaining, TOKENIZER_BATCH_SIZE)):
        from classifier.text.transformer import load_transformer  # takes seconds, which a full cache saves

        yield from load_transformer(encoder).encode_passages(chunk)
