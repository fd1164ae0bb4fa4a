"""A small network on the encoders' vectors. It trains on both levels jointly, so each level's labels help the other."""

import math
from typing import cast

import numpy as np
import torch
from torch.nn import functional

from classifier.text.devices import select_device_and_dtype
from classifier.text.inputs import FeatureInputs

NetworkWeights = dict[str, np.ndarray]

HIDDEN_SIZE = 256
MIN_EPOCH_COUNT = 7
BATCH_SIZE = 256
MIN_STEP_COUNT = 150
LEARNING_RATE = 8e-4
DROPOUT_RATE = 0.6
DROPOUT_BLOCK_SIZE = 16  # adjacent inputs, for memory locality
MIN_DROPOUT_BLOCKS = 48
LABEL_SMOOTHING = 0.1  # crowd labels are noisy
SENTENCE_WEIGHT = 1.5  # there are about half as many sentences as clauses
ROWS_PER_CHUNK = 512
SENTENCE, WHOLE_CLAUSE, PART_CLAUSE = range(3)


def compute_scaling(inputs: FeatureInputs, rows: np.ndarray) -> np.ndarray:
    """Return the mean and standard deviation of each dimension of the sentence and prompt vectors of `rows`."""
    assert inputs.spans is not None and inputs.prompts is not None
    sample = np.unique(inputs.sentence_row[rows])[:: len(rows) // 20_000 + 1]
    vectors = torch.from_numpy(np.hstack([inputs.spans[sample], inputs.prompts[sample]])).float()
    return torch.stack([vectors.mean(0), vectors.std(0, correction=0) + 1e-3]).numpy()


class NetworkInputs:
    """The standardized input vectors, on the training device."""

    def __init__(self, inputs: FeatureInputs, scaling: np.ndarray) -> None:
        assert inputs.spans is not None and inputs.prompts is not None
        self.device, self.precision = select_device_and_dtype()
        width = inputs.spans.shape[1]
        self.spans = self._standardize_vectors(inputs.spans, scaling[:, :width])
        prompts = self._standardize_vectors(inputs.prompts, scaling[:, width:])
        self.contexts = torch.hstack([self.spans[: len(prompts)], prompts])
        self.sentence_row = inputs.sentence_row
        self.kind = np.where(
            inputs.get_level_mask("sentence"), SENTENCE, np.where(inputs.is_whole, WHOLE_CLAUSE, PART_CLAUSE)
        )

    def _standardize_vectors(self, vectors: np.ndarray, scaling: np.ndarray) -> torch.Tensor:
        mean, scale = torch.tensor(scaling)
        scaled = torch.empty(vectors.shape, dtype=self.precision)
        for chunk, destination in zip(
            torch.from_numpy(vectors).split(ROWS_PER_CHUNK), scaled.split(ROWS_PER_CHUNK), strict=True
        ):
            destination.copy_((chunk - mean) / scale)
        return scaled.to(self.device)

    def copy_to_device(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, device=self.device)


class BlockDropout:
    """A batch drops the same inputs from all its rows, so that they need not be read or multiplied at all."""

    def __init__(self, vectors: NetworkInputs, generator: np.random.Generator) -> None:
        self.vectors, self.generator = vectors, generator

    def multiply_rows(self, table: torch.Tensor, rows: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
        width = table.shape[1]
        block_size = math.gcd(width, DROPOUT_BLOCK_SIZE) if width >= MIN_DROPOUT_BLOCKS * DROPOUT_BLOCK_SIZE else 1
        block_count = width // block_size
        kept_blocks = np.sort(self.generator.permutation(block_count)[: math.ceil(block_count * (1 - DROPOUT_RATE))])
        indices = self.vectors.copy_to_device((rows[:, None] * block_count + kept_blocks).ravel())
        inputs = table.view(-1, block_size).index_select(0, indices).view(len(rows), -1)
        block_indices, gradient = (
            self.vectors.copy_to_device(kept_blocks),
            cast(torch.Tensor, weights.grad).view(block_count, -1),
        )
        kept_weights = weights.detach().view(block_count, -1).index_select(0, block_indices).requires_grad_()

        def store_gradient(partial_gradient: torch.Tensor) -> None:
            """Autograd would ask the system for a new gradient of the full size at every step."""
            gradient.index_copy_(0, block_indices, partial_gradient)

        kept_weights.register_hook(store_gradient)
        return (inputs @ kept_weights.view(-1, HIDDEN_SIZE).to(inputs.dtype)).float() * (block_count / len(kept_blocks))

    def __call__(self, hidden: torch.Tensor) -> torch.Tensor:
        keep_mask = self.generator.random(hidden.shape, np.float32) > DROPOUT_RATE
        return hidden * self.vectors.copy_to_device(keep_mask * np.float32(1 / (1 - DROPOUT_RATE)))


def fit_network(
    vectors: NetworkInputs, rows: np.ndarray, labels: np.ndarray, label_count: int, seed: int
) -> NetworkWeights:
    generator = np.random.default_rng(seed)
    shapes = _get_weight_shapes(vectors.spans.shape[1], vectors.contexts.shape[1], label_count)
    weights = {}
    for name, shape in shapes.items():
        init_bound = 0 if name.endswith("bias") else shape[0] ** -0.5
        weights[name] = vectors.copy_to_device(
            generator.uniform(-init_bound, init_bound, shape).astype(np.float32)
        ).requires_grad_()
        weights[name].grad = torch.zeros_like(weights[name])
    batch_count = math.ceil(len(rows) / BATCH_SIZE)
    epoch_count = max(MIN_EPOCH_COUNT, math.ceil(MIN_STEP_COUNT / batch_count)) if len(rows) else 0
    optimiser = torch.optim.AdamW(weights.values(), LEARNING_RATE, weight_decay=0.1, fused=True)
    dropout = BlockDropout(vectors, generator)
    for epoch in range(epoch_count):
        # A sentence and its clauses share a batch, so that their common context is multiplied once.
        order = np.argsort(generator.random(len(vectors.contexts))[vectors.sentence_row[rows]], kind="stable")
        for batch_index, batch in enumerate(np.array_split(order, batch_count)):
            progress_ratio = (epoch * batch_count + batch_index + 0.5) / (epoch_count * batch_count)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(progress_ratio / 0.1, (1 - progress_ratio) / 0.9)
            scores = _run_forward_pass(weights, vectors, rows[batch], dropout)
            losses = functional.cross_entropy(
                scores, vectors.copy_to_device(labels[batch]), label_smoothing=LABEL_SMOOTHING, reduction="none"
            )
            sample_weights = np.where(vectors.kind[rows[batch]] == SENTENCE, np.float32(SENTENCE_WEIGHT), np.float32(1))
            optimiser.zero_grad(set_to_none=False)
            (losses * vectors.copy_to_device(sample_weights)).mean().backward()
            optimiser.step()
    return {name: values.detach().half().cpu().numpy() for name, values in weights.items()}


def _get_weight_shapes(span_width: int, context_width: int, label_count: int) -> dict[str, tuple[int, int]]:
    return {
        "span": (span_width, HIDDEN_SIZE),
        "context": (context_width, HIDDEN_SIZE),
        "hidden_bias": (3, HIDDEN_SIZE),  # by kind of row
        "output": (HIDDEN_SIZE, 3 * label_count),  # for both levels, for sentences, for clauses
        "output_bias": (1, 3 * label_count),
    }


@torch.inference_mode()
def compute_network_scores(stored_weights: NetworkWeights, vectors: NetworkInputs, rows: np.ndarray) -> np.ndarray:
    weights = {name: vectors.copy_to_device(values).float() for name, values in stored_weights.items()}
    chunks = np.array_split(rows, len(rows) // ROWS_PER_CHUNK + 1)
    return torch.cat([_run_forward_pass(weights, vectors, chunk) for chunk in chunks]).cpu().numpy()


def _run_forward_pass(
    weights: dict[str, torch.Tensor], vectors: NetworkInputs, rows: np.ndarray, dropout: BlockDropout | None = None
) -> torch.Tensor:
    def multiply_without_dropout(table: torch.Tensor, rows: np.ndarray, weights: torch.Tensor) -> torch.Tensor:
        return table.index_select(0, vectors.copy_to_device(rows)).float() @ weights

    multiply_rows = dropout.multiply_rows if dropout else multiply_without_dropout
    sentences, sentence_indices = np.unique(vectors.sentence_row[rows], return_inverse=True)
    kind = vectors.copy_to_device(vectors.kind[rows])
    hidden = functional.gelu(
        multiply_rows(vectors.spans, rows, weights["span"])
        + multiply_rows(vectors.contexts, sentences, weights["context"]).index_select(
            0, vectors.copy_to_device(sentence_indices)
        )
        + weights["hidden_bias"].index_select(0, kind)
    )
    scores = (dropout(hidden) if dropout else hidden) @ weights["output"] + weights["output_bias"]
    shared, sentence, clause = scores.chunk(3, 1)
    return shared + torch.where((kind == SENTENCE)[:, None], sentence, clause)
