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
from q2_batchcorrect.metrics.distances import PSEUDOCOUNT
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.solvers.count_matching import ZeroInflated, match_zero_inflated
from q2_batchcorrect.spec.count_methods import AbacoOptions

_CELLS_PER_THREAD = 200_000  # In a minibatch. Below this, threads cost more than they save.
_MOST_RESIDENT_CELLS = 2**26  # A table up to this size is held dense on the device.
_INPUT_SCALE = 3  # Log-ratios are divided by this for the encoder.
_MOST_LOG_MEAN = 30
_MOST_RATE = 1e15  # For NumPy's Poisson draws.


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
        self.counts = counts
        self.recipe = recipe
        self.device = device
        self.n_samples, n_features = counts.shape
        self.dense = self._tensor(counts.toarray()) if self.n_samples * n_features <= _MOST_RESIDENT_CELLS else None
        self.typical_depth = float(np.median(depths))
        self.log_depths = self._tensor(np.log(depths)[:, None])
        self.batches = self._tensor(np.eye(batch.max() + 1)[batch])
        self.groups = _to_tensor(group).to(device)
        self.whole = self.rows(torch.arange(self.n_samples)) if self.n_samples <= recipe.batch_size else None

    def rows(self, rows: torch.Tensor) -> Samples:
        counts = self._tensor(self.counts[_to_array(rows)].toarray()) if self.dense is None else self.dense[rows]
        inputs = counts
        if self.recipe.scaled:
            logs = (counts * self.typical_depth / self.log_depths[rows].exp() + PSEUDOCOUNT).log()
            inputs = (logs - logs.mean(1, keepdim=True)) / _INPUT_SCALE
        return Samples(counts, inputs, self.log_depths[rows], self.batches[rows], self.groups[rows])

    def minibatch(self) -> Samples:
        return self.whole or self.rows(torch.randperm(self.n_samples)[: self.recipe.batch_size])

    def in_order(self) -> Iterator[Samples]:
        return map(self.rows, torch.arange(self.n_samples).split(self.recipe.batch_size))

    def group_inputs(self) -> torch.Tensor:
        """Each group's mean encoder input."""
        sizes = self.groups.cpu().bincount()
        sums = torch.zeros(len(sizes), self.counts.shape[1])
        for samples in self.in_order():
            sums.index_add_(0, samples.groups.cpu(), samples.inputs.cpu())
        return sums / sizes[:, None]

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return _to_tensor(values).to(self.device, torch.float32)


def fit_and_decode(
    counts: sparse.csr_matrix, depths: np.ndarray, batch: np.ndarray, group: np.ndarray, options: AbacoOptions
) -> Fitted:
    recipe = recipe_for(options)
    device = _device(options.device)
    minibatch_cells = min(len(depths), recipe.batch_size) * counts.shape[1]
    threads = min(thread_count(options), 1 + minibatch_cells // _CELLS_PER_THREAD)
    share_where_present = np.asarray((sparse.diags(1 / depths) @ counts).sum(axis=0)).ravel() / counts.getnnz(axis=0)
    with _isolated(options.random_seed, threads, device):
        feed = _Feed(counts, depths, batch, group, recipe, device)
        network = Network(
            recipe,
            feed.group_inputs(),
            log_shares=_to_tensor(np.log(share_where_present)).float(),
            n_batches=batch.max() + 1,
            dimensions=options.latent_dimensions,
            prior=options.prior,
            inflated=options.likelihood == "zinb",
        )
        losses = train(network.to(device), recipe, feed.minibatch)
        corrected, latent = _decode(network, feed, options)
    return Fitted(corrected, latent, losses, device)


@torch.no_grad()
def _decode(network: Network, feed: _Feed, options: AbacoOptions) -> tuple[sparse.csc_matrix, np.ndarray]:
    """The corrected counts, and each sample's place in the latent space."""
    rng = np.random.default_rng(options.random_seed)
    pieces = []
    points = []
    for samples in feed.in_order():
        posterior = network.encode(samples)[0]
        points.append(_to_array(posterior.centre()))
        if options.as_published:
            no_batch = torch.zeros_like(samples.batches)
            values = _draw(network.decode(posterior.draw()[0], no_batch, samples.log_depths), rng)
        else:
            values = _carry(network, posterior.centre(), samples, feed.batches.mean(0), rng)
        pieces.append(sparse.csr_matrix(values))
    return sparse.vstack(pieces, format="csc").astype(float), np.vstack(points).astype(float)


def _as_arrays(fitted: Counts) -> ZeroInflated:
    means = fitted.log_means.clamp(-_MOST_LOG_MEAN, _MOST_LOG_MEAN).exp()
    zeros = torch.zeros_like(fitted.sizes) if fitted.zero_logits is None else fitted.zero_logits.sigmoid()
    arrays = _to_array(torch.stack([means, 1 / fitted.sizes, zeros]).double())
    if not np.isfinite(arrays).all():
        raise InputError("ABaCo's decoder stopped giving numbers, so there is no table. Lower learning_speed.")
    return ZeroInflated(*arrays)


def _draw(fitted: Counts, rng: np.random.Generator) -> np.ndarray:
    means, dispersions, zeros = _as_arrays(fitted)
    counts = rng.poisson(rng.gamma(1 / dispersions, means * dispersions).clip(max=_MOST_RATE))
    return counts * (rng.random(zeros.shape) >= zeros)


def _carry(
    network: Network, points: torch.Tensor, samples: Samples, mix: torch.Tensor, rng: np.random.Generator
) -> np.ndarray:
    """Each count at the same quantile of its sample's distribution in the average batch."""
    fitted = _as_arrays(network.decode(points, samples.batches, samples.log_depths))
    free = _as_arrays(network.decode(points, mix.expand_as(samples.batches), samples.log_depths))
    counts = _to_array(samples.counts.double())
    return match_zero_inflated(counts, fitted, free, rng.random(counts.shape))


def _to_tensor(values: np.ndarray) -> torch.Tensor:
    """By DLPack, since PyTorch 2.2, the last for Intel Macs, has no other bridge to NumPy 2."""
    return torch.from_dlpack(np.require(values, requirements="W"))


def _to_array(values: torch.Tensor) -> np.ndarray:
    return np.from_dlpack(values.cpu()).copy()  # What DLPack gives is read-only.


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
