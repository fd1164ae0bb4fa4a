"""Each sentence's part-of-speech tags and clauses, from spaCy's English pipeline."""

from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import TypeVar

import msgspec

from classifier.text.cache import FeatureCache
from classifier.text.detokenizer import Detokenizer
from corpus.nlp.clauses import ClauseRanges, create_splitter
from corpus.nlp.spacy_pipeline import load_english_pipeline
from crowdgold_core.batching import split_into_batches
from crowdgold_core.progress import ProgressCallback

PosTags = list[tuple[int, str]]  # each word's offset in the detokenized sentence, and its treebank tag
Analysis = TypeVar("Analysis")
SENTENCES_PER_BATCH = 500
MAX_TAGGED_LENGTH = 5_000  # characters; a prefix is a sufficient sample of the grammar


def get_pos_tags(sentences: Sequence[str], progress: ProgressCallback, use_cache: bool) -> list[PosTags]:
    return _analyse_with_cache("Tagging", _tag_sentences, PosTags, sentences, progress, use_cache)


def get_sentence_clauses(
    sentences: Sequence[str], progress: ProgressCallback, use_cache: bool
) -> list[list[ClauseRanges]]:
    clause_splitter = create_splitter("en")
    # part of the cache's key, so that splitters do not share entries
    task = f"Finding clauses with {clause_splitter.name}"
    return _analyse_with_cache(task, clause_splitter.split, list[ClauseRanges], sentences, progress, use_cache)


def _tag_sentences(sentences: Iterable[str]) -> Iterable[PosTags]:
    pipeline = load_english_pipeline()
    disabled_components = [name for name in pipeline.pipe_names if name not in ("tok2vec", "transformer", "tagger")]
    texts = (Detokenizer(sentence[:MAX_TAGGED_LENGTH]).text for sentence in sentences)
    for doc in pipeline.pipe(texts, disable=disabled_components, batch_size=100):
        yield [(token.idx, token.tag_) for token in doc]


def _analyse_with_cache(
    task: str,
    analyse: Callable[[Iterable[str]], Iterable[Analysis]],
    result_type: type[Analysis],
    sentences: Sequence[str],
    progress: ProgressCallback,
    use_cache: bool,
) -> list[Analysis]:
    cache = FeatureCache(
        (task, version("crowdgold"), load_english_pipeline().meta["name"], load_english_pipeline().meta["version"])
    )
    decode = msgspec.msgpack.Decoder(result_type).decode
    results = {sentences[index]: decode(value) for index, value in cache.read_entries(sentences)} if use_cache else {}
    missing = [sentence for sentence in dict.fromkeys(sentences) if sentence not in results]
    analysed_count = 0
    for batch in split_into_batches(missing, SENTENCES_PER_BATCH):
        results.update(zip(batch, analyse(batch), strict=True))
        if use_cache:
            cache.write_entries((sentence, msgspec.msgpack.encode(results[sentence])) for sentence in batch)
        analysed_count += len(batch)
        progress(analysed_count, len(missing), task)
    return [results[sentence] for sentence in sentences]
