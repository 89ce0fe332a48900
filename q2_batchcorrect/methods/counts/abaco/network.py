"""ABaCo's encoder, prior, decoder and batch discriminator."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from q2_batchcorrect.methods.counts.abaco.likelihood import Counts, normal_kl
from q2_batchcorrect.methods.counts.abaco.recipe import Recipe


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
        noise = -torch.empty_like(self.logits).exponential_().log()
        mean, variance = self.component((self.logits.detach() + noise).argmax(1))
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
        self.n_heads, self.kind, self.scaled = 1 if prior == "normal" else self.n_groups, prior, recipe.scaled
        self.encoder = _layers(n_features + n_batches, *recipe.widths, self.n_heads * (1 + 2 * dimensions))
        self.decoder = _layers(dimensions + n_batches, *recipe.widths[::-1], n_features * (3 if inflated else 2))
        self.discriminator = _layers(dimensions + self.n_groups, 128, 64, n_batches)
        places = torch.cat([group_inputs, torch.zeros(self.n_groups, n_batches)], 1)
        starts = {"places": places if prior == "vamp" else torch.randn(self.n_groups, dimensions)}
        self.prior = nn.ParameterDict(starts | {"spreads": torch.randn(self.n_groups, dimensions)})
        self.register_buffer("log_shares", log_shares)

    def encode(self, samples: Samples) -> tuple[Posterior, Tensor, Tensor]:
        """The posterior, and the prior's means and variances. VampPrior pseudo-inputs ride along with the samples."""
        inputs, count = torch.cat([samples.inputs, samples.batches], 1), len(samples.inputs)
        heads = self.encoder(torch.cat([inputs, self.prior["places"]]) if self.kind == "vamp" else inputs)
        heads = heads.view(len(heads), self.n_heads, -1)
        means, spreads = heads[:, :, 1:].chunk(2, dim=2)
        posterior = Posterior(heads[:count, :, 0], means[:count], softplus(spreads[:count]) + 1e-8)
        if self.kind == "normal":
            return posterior, torch.zeros_like(self.prior["spreads"]), torch.ones_like(self.prior["spreads"])
        centres = means[count:].diagonal().T if self.kind == "vamp" else self.prior["places"]
        return posterior, centres, softplus(self.prior["spreads"]) + 1e-8

    def decode(self, points: Tensor, batches: Tensor, log_depths: Tensor) -> Counts:
        means, sizes, *zeros = self.decoder(torch.cat([points, batches], 1)).split(len(self.log_shares), dim=1)
        log_means = (
            (means + self.log_shares).clamp(max=2) + log_depths if self.scaled else (softplus(means) + 1e-8).log()
        )
        return Counts(log_means, softplus(sizes) + 1e-4, zeros[0] if zeros else None)

    def batch_loss(self, points: Tensor, samples: Samples) -> Tensor:
        """Given the group, so that biology confounded with batch is not attacked."""
        logits = self.discriminator(torch.cat([points, one_hot(samples.groups, self.n_groups)], 1))
        return nn.functional.cross_entropy(logits, samples.batches)


def crowding(means: Tensor, variances: Tensor) -> Tensor:
    """One over the least divergence between two of the prior's components."""
    pairs = normal_kl(means[:, None], variances[:, None], means, variances)
    return 1 / (1e-8 + pairs[~torch.eye(len(means), dtype=torch.bool, device=means.device)].min())
