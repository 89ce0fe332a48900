"""The distributions in ABaCo's losses."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus


class Counts(NamedTuple):
    """A negative binomial for each cell, zero-inflated if it has `zero_logits`."""

    log_means: Tensor
    sizes: Tensor
    zero_logits: Tensor | None


def log_likelihood(counts: Tensor, fitted: Counts) -> Tensor:
    """Summed over cells. Log-gamma is the costly part, and is needed only where a count is not zero."""
    log_odds = fitted.log_means - fitted.sizes.log()
    at_zero = -fitted.sizes * softplus(log_odds)
    cells = counts.flatten().nonzero().squeeze(1)
    seen, sizes, odds = (each.flatten().index_select(0, cells) for each in (counts, fitted.sizes, log_odds))
    if seen.numel() and seen.max() > 1e5:  # Single precision would lose the difference of the log-gammas.
        seen, sizes = seen.double(), sizes.double()
    total = (torch.lgamma(seen + sizes) - torch.lgamma(sizes) - torch.lgamma(seen + 1) - seen * softplus(-odds)).sum()
    if fitted.zero_logits is None:
        return total + at_zero.sum()
    either = at_zero + softplus(fitted.zero_logits - at_zero) * (counts == 0)
    return total + (either - softplus(fitted.zero_logits)).sum()


def normal_kl(mean: Tensor, variance: Tensor, prior_mean: Tensor, prior_variance: Tensor) -> Tensor:
    """Between diagonal normals, summed over the last axis."""
    return 0.5 * ((variance + (mean - prior_mean) ** 2) / prior_variance - 1 + (prior_variance / variance).log()).sum(
        -1
    )
