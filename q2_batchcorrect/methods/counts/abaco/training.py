"""ABaCo's three phases: learn the data, hide the batch from the latent space, then wean the decoder off it."""

import math
from collections.abc import Callable, Iterable
from functools import reduce

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.methods.counts.abaco.likelihood import log_likelihood, normal_kl
from q2_batchcorrect.methods.counts.abaco.network import Network, Posterior, Samples, crowding
from q2_batchcorrect.methods.counts.abaco.recipe import Recipe
from q2_batchcorrect.parallel.blocks import progress_bar

_CRITIC_SPEED = 3  # By default, the discriminator's rate over the autoencoder's.
_HAS_FUSED_ADAM = torch.__version__ >= "2.4"  # On the CPU. PyTorch for Intel Macs stops at 2.2.

Losses = dict[str, Tensor]
Step = Callable[[Samples, float], Losses]  # From a minibatch, and the share of the phase that has passed.


class _Optimiser:
    """Adam for some parts of the network, at a rate that may fall to a tenth along a cosine."""

    def __init__(self, parts: Iterable[torch.nn.Module], rate: float, falling: bool) -> None:
        self.parameters = [parameter for part in parts for parameter in part.parameters()]
        self.adam = torch.optim.Adam(self.parameters, rate, fused=_HAS_FUSED_ADAM)
        self.rate = rate
        self.falling = falling

    def descend(self, losses: Iterable[Tensor], progress: float) -> None:
        """Only this optimiser's parameters get gradients."""
        self.adam.zero_grad()
        torch.autograd.backward(reduce(torch.add, losses), inputs=self.parameters)
        if self.falling:
            self.adam.param_groups[0]["lr"] = self.rate * (0.55 + 0.45 * math.cos(math.pi * progress))
        self.adam.step()


def _fit_losses(network: Network, samples: Samples, with_crowding: bool) -> Losses:
    posterior, centres, spreads = network.encode(samples)
    points, mean, variance = posterior.draw()
    losses = {
        "reconstruction": _reconstruction(network, points, samples, batch_weight=1.0),
        "prior": normal_kl(mean, variance, centres[samples.groups], spreads[samples.groups]).mean(),
    }
    if network.n_heads > 1:
        losses["biology"] = cross_entropy(posterior.logits, samples.groups)
        if with_crowding:
            losses["crowding"] = crowding(centres, spreads)
    return losses


def _reconstruction(network: Network, points: Tensor, samples: Samples, batch_weight: float) -> Tensor:
    fitted = network.decode(points, batch_weight * samples.batches, samples.log_depths)
    return -log_likelihood(samples.counts, fitted) / len(points)


def first_phase(network: Network, recipe: Recipe) -> Step:
    optimiser = _Optimiser([network.encoder, network.decoder, network.prior], recipe.rates[0], recipe.scaled)

    def step(samples: Samples, progress: float) -> Losses:
        losses = _fit_losses(network, samples, with_crowding=True)
        optimiser.descend(losses.values(), progress)
        return losses

    return step


def second_phase(network: Network, recipe: Recipe) -> Step:
    critic_rate = _CRITIC_SPEED * recipe.rates[1] if recipe.scaled else recipe.adversary_rate
    critic = _Optimiser([network.discriminator], critic_rate, falling=False)
    adversary = _Optimiser([network.encoder], recipe.adversary_rate, recipe.scaled)
    optimiser = _Optimiser([network.encoder, network.decoder], recipe.rates[1], recipe.scaled)

    def step(samples: Samples, progress: float) -> Losses:
        posterior = network.encode(samples)[0]  # The discriminator's step leaves the encoder as it is.
        caught = network.batch_loss(posterior.draw()[0].detach(), samples)
        critic.descend([caught], progress)
        adversary.descend([-network.batch_loss(posterior.draw()[0], samples)], progress)
        losses = _fit_losses(network, samples, with_crowding=False)
        optimiser.descend(losses.values(), progress)
        return losses | {"discriminator": caught}

    return step


def third_phase(network: Network, recipe: Recipe) -> Step:
    optimiser = _Optimiser([network.decoder], recipe.rates[2], recipe.scaled)
    encoded: Samples | None = None
    posterior: Posterior | None = None

    def step(samples: Samples, progress: float) -> Losses:
        nonlocal encoded, posterior
        if posterior is None or encoded is not samples:  # The encoder is frozen, so a full batch is encoded once.
            with torch.no_grad():
                posterior = network.encode(samples)[0]
            encoded = samples
        batch_weight = max(0.0, 1 - 2 * progress)  # The decoder is weaned by halfway.
        loss = _reconstruction(network, posterior.draw()[0], samples, batch_weight)
        optimiser.descend([loss], progress)
        return {"reconstruction": loss}

    return step


def train(network: Network, recipe: Recipe, minibatch: Callable[[], Samples]) -> pd.DataFrame:
    """Returns each step's losses."""
    phases = zip((first_phase, second_phase, third_phase), recipe.steps, strict=True)
    rows = []
    with progress_bar("Training", sum(recipe.steps), " steps") as progress:
        for number, (phase, count) in enumerate(phases, 1):
            step = phase(network, recipe)
            for done in range(count):
                losses = step(minibatch(), done / count)
                values = torch.stack([loss.detach().float() for loss in losses.values()]).tolist()
                if not math.isfinite(sum(values)):
                    raise InputError(
                        f"ABaCo's loss stopped being a number at step {done + 1} of phase {number}, so there is no "
                        "table. Lower learning_speed, or leave out as_published."
                    )
                rows.append({"phase": number, **dict(zip(losses, values, strict=True))})
                progress.update()
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="step"))
