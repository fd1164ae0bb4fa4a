"""Runs an encoder once per sentence, which gives the contextual vectors of all its clauses."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch
import transformers

from classifier.dataset import Passage
from classifier.text.detokenizer import Detokenizer
from classifier.text.devices import select_device_and_dtype
from classifier.text.encoders import PROMPT_RANGES, Encoder, resolve_encoder_directory
from corpus.nlp.clauses import ClauseRanges
from crowdgold_core.exceptions import UserError

MAX_TOKEN_COUNT = 256
MAX_CHARACTER_COUNT = 20 * MAX_TOKEN_COUNT
BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}


class TransformerEncoder:
    def __init__(self, encoder: Encoder) -> None:
        directory = resolve_encoder_directory(encoder)
        self.device, precision = select_device_and_dtype()
        transformers.logging.set_verbosity_error()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
            config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
            self.layers = encoder.layers or (round(config.num_hidden_layers * 2 / 3), config.num_hidden_layers)
            config.num_hidden_layers = min(max(self.layers), config.num_hidden_layers)
            network = transformers.AutoModel.from_pretrained(
                directory, config=config, use_safetensors=True, trust_remote_code=False
            )
        except Exception as error:  # each of the files fails in its own library's way
            raise UserError(
                f"The encoder {encoder.name} in {directory} does not load ({type(error).__name__})."
            ) from error
        self.network = network.eval().to(self.device, precision)
        self.prompt = self.tokenizer(encoder.prompt, add_special_tokens=False)["input_ids"]

    def encode_passages(
        self, ranges_by_sentence: Mapping[str, Sequence[ClauseRanges]]
    ) -> Iterator[list[tuple[Passage, np.ndarray]]]:
        """Yield the vectors of `ranges_by_sentence`, one sentence at a time, in any order."""
        sentences = list(ranges_by_sentence)
        detokenizers = [Detokenizer(sentence[:MAX_CHARACTER_COUNT]) for sentence in sentences]
        encoded = self.tokenizer(
            [detokenizer.text for detokenizer in detokenizers],
            truncation=True,
            max_length=MAX_TOKEN_COUNT,
            return_offsets_mapping=True,
        )
        tokens = [ids[:-1] + self.prompt + ids[-1:] for ids in encoded["input_ids"]]
        for batch in self._iterate_batches(tokens):
            for index, states in zip(
                batch, self._compute_hidden_states([tokens[index] for index in batch]), strict=True
            ):
                sentence, offsets = sentences[index], np.array(encoded["offset_mapping"][index])
                yield [
                    (
                        Passage(sentence, ranges),
                        self._pool_states(states, offsets, detokenizers[index].convert_ranges(ranges)),
                    )
                    for ranges in ranges_by_sentence[sentence]
                ]

    def _iterate_batches(self, tokens: list[list[int]]) -> Iterator[list[int]]:
        """Yield batches of indices of equally long `tokens`, so that padding costs no time and affects no vector."""
        by_length = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        for length, group in groupby(by_length, key=lambda index: len(tokens[index])):
            indices, batch_size = list(group), BATCH_TOKENS[self.device.type] // length
            yield from (indices[start : start + batch_size] for start in range(0, len(indices), batch_size))

    @torch.inference_mode()
    def _compute_hidden_states(self, tokens: list[list[int]]) -> np.ndarray:
        ids = torch.tensor(tokens, device=self.device)
        states = self.network(ids, attention_mask=torch.ones_like(ids), output_hidden_states=True).hidden_states
        return torch.cat([states[layer] for layer in self.layers], dim=2).float().cpu().numpy()

    def _pool_states(self, states: np.ndarray, offsets: np.ndarray, ranges: ClauseRanges) -> np.ndarray:
        if ranges == PROMPT_RANGES:
            return states[-1 - len(self.prompt) : -1][np.equal(self.prompt, self.tokenizer.mask_token_id)].ravel()
        starts, ends = offsets.T
        token_mask = np.any([(ends > start) & (starts < end) & (ends > starts) for start, end in ranges], axis=0)
        # A clause past the truncation point gets the mean of all encoded tokens.
        return states[np.flatnonzero(token_mask) if token_mask.any() else slice(None)].mean(axis=0)


@lru_cache(maxsize=3)
def load_transformer(encoder: Encoder) -> TransformerEncoder:
    return TransformerEncoder(encoder)
