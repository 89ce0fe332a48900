"""ABaCo's encoder, prior, decoder and batch discriminator."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from q2_batchcorrect.methods.counts.abaco.likelihood import Counts, normal_kl
from q2_batchcorrect.methods.counts.abaco.recipe import Recipe

_DISCRIMINATOR_WIDTHS = 128, 64
_MOST_LOG_SHARE = 2
_LEAST_SIZE = 1e-4
_TINY = 1e-8


class Samples(NamedTuple):
    counts: Tensor
    inputs: Tensor  # What the encoder reads.
    log_depths: Tensor  # A column.
    batches: Tensor  # One-hot.
    groups: Tensor  # Codes.


class Posterior(NamedTuple):
    """A mixture with a component for each group."""

    logits: Tensor
    means: Tensor
    variances: Tensor

    def component(self, heads: Tensor) -> tuple[Tensor, Tensor]:
        rows = torch.arange(len(heads), device=heads.device)
        return self.means[rows, heads], self.variances[rows, heads]

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        """A point, and the mean and variance of the component that it came from."""
        gumbel = -torch.empty_like(self.logits).exponential_().log()
        mean, variance = self.component((self.logits.detach() + gumbel).argmax(1))
        return mean + variance.sqrt() * torch.randn_like(mean), mean, variance

    def centre(self) -> Tensor:
        return (self.logits.softmax(1).unsqueeze(2) * self.means).sum(1)


def _layers(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])


class Network(nn.Module):
    log_shares: Tensor

    def __init__(
        self,
        recipe: Recipe,
        group_inputs: Tensor,
        log_shares: Tensor,
        n_batches: int,
        dimensions: int,
        prior: str,
        inflated: bool,
    ) -> None:
        """`group_inputs` are each group's mean encoder input, and `log_shares` each feature's typical share."""
        super().__init__()
        self.n_groups, n_features = group_inputs.shape
        self.n_heads = 1 if prior == "normal" else self.n_groups
        self.prior_name = prior
        self.scaled = recipe.scaled
        self.encoder = _layers(n_features + n_batches, *recipe.widths, self.n_heads * (1 + 2 * dimensions))
        self.decoder = _layers(dimensions + n_batches, *recipe.widths[::-1], n_features * (3 if inflated else 2))
        self.discriminator = _layers(dimensions + self.n_groups, *_DISCRIMINATOR_WIDTHS, n_batches)
        if prior == "vamp":
            places = torch.cat([group_inputs, torch.zeros(self.n_groups, n_batches)], 1)
        else:
            places = torch.randn(self.n_groups, dimensions)
        self.prior = nn.ParameterDict({"places": places, "spreads": torch.randn(self.n_groups, dimensions)})
        self.register_buffer("log_shares", log_shares)

    def encode(self, samples: Samples) -> tuple[Posterior, Tensor, Tensor]:
        """The posterior, and the prior's means and variances. VampPrior pseudo-inputs ride along with the samples."""
        n_samples = len(samples.inputs)
        inputs = torch.cat([samples.inputs, samples.batches], 1)
        if self.prior_name == "vamp":
            inputs = torch.cat([inputs, self.prior["places"]])
        heads = self.encoder(inputs).view(len(inputs), self.n_heads, -1)
        means, spreads = heads[:, :, 1:].chunk(2, dim=2)
        posterior = Posterior(heads[:n_samples, :, 0], means[:n_samples], softplus(spreads[:n_samples]) + _TINY)
        if self.prior_name == "normal":
            return posterior, torch.zeros_like(self.prior["spreads"]), torch.ones_like(self.prior["spreads"])
        centres = means[n_samples:].diagonal().T if self.prior_name == "vamp" else self.prior["places"]
        return posterior, centres, softplus(self.prior["spreads"]) + _TINY

    def decode(self, points: Tensor, batches: Tensor, log_depths: Tensor) -> Counts:
        means, sizes, *zeros = self.decoder(torch.cat([points, batches], 1)).split(len(self.log_shares), dim=1)
        if self.scaled:
            log_means = (means + self.log_shares).clamp(max=_MOST_LOG_SHARE) + log_depths
        else:
            log_means = (softplus(means) + _TINY).log()
        return Counts(log_means, softplus(sizes) + _LEAST_SIZE, zeros[0] if zeros else None)

    def batch_loss(self, points: Tensor, samples: Samples) -> Tensor:
        """Given the group, so that biology confounded with batch is not attacked."""
        logits = self.discriminator(torch.cat([points, one_hot(samples.groups, self.n_groups)], 1))
        return nn.functional.cross_entropy(logits, samples.batches)


def crowding(means: Tensor, variances: Tensor) -> Tensor:
    """One over the least divergence between two of the prior's components."""
    pairs = normal_kl(means[:, None], variances[:, None], means, variances)
    return 1 / (_TINY + pairs[~torch.eye(len(means), dtype=torch.bool, device=means.device)].min())
