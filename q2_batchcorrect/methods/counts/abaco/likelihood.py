"""The distributions in ABaCo's losses."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus

_MOST_IN_SINGLE_PRECISION = 1e5  # For a larger count, the difference of the log-gammas would be lost.


class Counts(NamedTuple):
    """A negative binomial for each cell, zero-inflated if it has `zero_logits`."""

    log_means: Tensor
    sizes: Tensor
    zero_logits: Tensor | None


def log_likelihood(counts: Tensor, fitted: Counts) -> Tensor:
    """Summed over cells. Log-gamma is the costly part, and is needed only where a count is not zero.

    With size r and p = mean / (mean + r), a count y has Gamma(y + r) / (Gamma(r) y!) * (1 - p)^r * p^y. An extra
    zero with chance z multiplies that by 1 - z, and adds z where y is 0.
    """
    log_odds = fitted.log_means - fitted.sizes.log()
    at_zero = -fitted.sizes * softplus(log_odds)
    cells = counts.flatten().nonzero().squeeze(1)
    seen, sizes, odds = (table.flatten().index_select(0, cells) for table in (counts, fitted.sizes, log_odds))
    if seen.numel() and seen.max() > _MOST_IN_SINGLE_PRECISION:
        seen, sizes = seen.double(), sizes.double()
    total = (torch.lgamma(seen + sizes) - torch.lgamma(sizes) - torch.lgamma(seen + 1) - seen * softplus(-odds)).sum()
    if fitted.zero_logits is None:
        return total + at_zero.sum()
    either = at_zero + softplus(fitted.zero_logits - at_zero) * (counts == 0)
    return total + (either - softplus(fitted.zero_logits)).sum()


def normal_kl(mean: Tensor, variance: Tensor, prior_mean: Tensor, prior_variance: Tensor) -> Tensor:
    """Between diagonal normals, summed over the last axis."""
    terms = (variance + (mean - prior_mean) ** 2) / prior_variance - 1 + (prior_variance / variance).log()
    return terms.sum(-1) / 2
