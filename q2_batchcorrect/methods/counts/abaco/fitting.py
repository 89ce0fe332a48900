"""Train ABaCo on a table, and read corrected counts from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.methods.counts.abaco.likelihood import Counts
from q2_batchcorrect.methods.counts.abaco.network import Network, Samples
from q2_batchcorrect.methods.counts.abaco.recipe import Recipe, recipe_for
from q2_batchcorrect.methods.counts.abaco.training import train
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.solvers.negative_binomial import match_zero_inflated
from q2_batchcorrect.spec.count_methods import AbacoOptions

_CELLS_PER_THREAD = 200_000  # In a minibatch. Below this, threads cost more than they save.
_MOST_RESIDENT_CELLS = 2**26  # A table up to this size is held dense on the device.


@dataclass(frozen=True)
class Fitted:
    counts: sparse.csc_matrix
    latent: np.ndarray
    losses: pd.DataFrame
    device: str


class _Feed:
    """Rows of the table as tensors."""

    def __init__(
        self,
        counts: sparse.csr_matrix,
        depths: np.ndarray,
        batch: np.ndarray,
        group: np.ndarray,
        recipe: Recipe,
        device: str,
    ) -> None:
        self.counts, self.scaled, self.device, self.typical = counts, recipe.scaled, device, float(np.median(depths))
        self.size, self.length = recipe.batch_size, len(depths)
        self.dense = (
            self._tensor(counts.toarray()) if counts.shape[0] * counts.shape[1] <= _MOST_RESIDENT_CELLS else None
        )
        self.log_depths, self.batches = (
            self._tensor(np.log(depths)[:, None]),
            self._tensor(np.eye(batch.max() + 1)[batch]),
        )
        self.groups = torch.as_tensor(group, device=device)
        self.whole = self.rows(torch.arange(self.length)) if self.length <= self.size else None

    def rows(self, rows: torch.Tensor) -> Samples:
        counts = self._tensor(self.counts[rows.numpy()].toarray()) if self.dense is None else self.dense[rows]
        inputs = counts
        if self.scaled:
            logs = (counts * self.typical / self.log_depths[rows].exp() + 0.5).log()
            inputs = (logs - logs.mean(1, keepdim=True)) / 3
        return Samples(counts, inputs, self.log_depths[rows], self.batches[rows], self.groups[rows])

    def minibatch(self) -> Samples:
        return self.whole or self.rows(torch.randperm(self.length)[: self.size])

    def in_order(self) -> Iterator[Samples]:
        return map(self.rows, torch.arange(self.length).split(self.size))

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


def fit_and_decode(
    counts: sparse.csr_matrix, depths: np.ndarray, batch: np.ndarray, group: np.ndarray, options: AbacoOptions
) -> Fitted:
    recipe, device = recipe_for(options), _device(options.device)
    threads = min(thread_count(options), 1 + min(len(depths), recipe.batch_size) * counts.shape[1] // _CELLS_PER_THREAD)
    with _isolated(options.random_seed, threads, device):
        feed = _Feed(counts, depths, batch, group, recipe, device)
        sums = torch.zeros(group.max() + 1, counts.shape[1])
        for samples in feed.in_order():
            sums.index_add_(0, samples.groups.cpu(), samples.inputs.cpu())
        present = np.asarray((sparse.diags(1 / depths) @ counts).sum(axis=0)).ravel() / counts.getnnz(axis=0)
        starts = (
            sums / torch.as_tensor(np.bincount(group))[:, None],
            torch.as_tensor(np.log(present), dtype=torch.float32),
        )
        network = Network(
            recipe, *starts, batch.max() + 1, options.latent_dimensions, options.prior, options.likelihood == "zinb"
        )
        losses = train(network.to(device), recipe, feed.minibatch)
        rng, pieces, points = np.random.default_rng(options.random_seed), [], []
        with torch.no_grad():
            for samples in feed.in_order():
                posterior = network.encode(samples)[0]
                points.append(posterior.centre().cpu().numpy())
                if options.as_published:
                    values = _draw(network.decode(posterior.draw()[0], 0 * samples.batches, samples.log_depths), rng)
                else:
                    values = _carry(network, posterior.centre(), samples, feed.batches.mean(0), rng)
                pieces.append(sparse.csr_matrix(values))
    return Fitted(sparse.vstack(pieces, format="csc").astype(float), np.vstack(points).astype(float), losses, device)


def _arrays(fitted: Counts) -> np.ndarray:
    """Means, dispersions and chances of an extra zero."""
    zeros = torch.zeros_like(fitted.sizes) if fitted.zero_logits is None else fitted.zero_logits.sigmoid()
    arrays = torch.stack([fitted.log_means.clamp(-30, 30).exp(), 1 / fitted.sizes, zeros]).double().cpu().numpy()
    if not np.isfinite(arrays).all():
        raise InputError("ABaCo's decoder stopped giving numbers, so there is no table. Lower learning_speed.")
    return arrays


def _draw(fitted: Counts, rng: np.random.Generator) -> np.ndarray:
    means, dispersions, zeros = _arrays(fitted)
    return rng.poisson(rng.gamma(1 / dispersions, means * dispersions).clip(max=1e15)) * (
        rng.random(zeros.shape) >= zeros
    )


def _carry(
    network: Network, points: torch.Tensor, samples: Samples, mix: torch.Tensor, rng: np.random.Generator
) -> np.ndarray:
    """Each count at the same quantile of its sample's distribution in the average batch."""
    own, free = (
        _arrays(network.decode(points, batches, samples.log_depths))
        for batches in (samples.batches, mix.expand_as(samples.batches))
    )
    counts = samples.counts.double().cpu().numpy()
    return match_zero_inflated(counts, own, free, rng.random(counts.shape))


def _device(choice: str) -> str:
    if choice == "cuda" and not torch.cuda.is_available():
        raise InputError(
            "device is 'cuda', but PyTorch finds no GPU. Set device to 'cpu', or install a CUDA build of PyTorch."
        )
    return "cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu"


@contextmanager
def _isolated(seed: int, threads: int, device: str) -> Iterator[None]:
    """Leave the caller's random state and thread count as they were."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's idle moments decay into denormals, which are slow.
    try:
        with torch.random.fork_rng(None if device == "cuda" else []):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(before)
        torch.set_flush_denormal(False)
