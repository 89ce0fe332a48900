"""The ways in which ConQuR can fit a feature."""

from dataclasses import dataclass
from itertools import product

from q2_batchcorrect.spec.count_methods import ConqurOptions


@dataclass(frozen=True)
class Strategy:
    quantiles: str = "standard"  # Or composite, lasso 2p/n, lasso 2p/logn, simple (batch alone) or none.
    logistic_lasso: bool = False
    interpolate: bool = False

    @classmethod
    def of(cls, options: ConqurOptions) -> "Strategy":
        if options.simple_match:
            quantiles = "simple"
        elif options.quantile_fit == "lasso":
            quantiles = f"lasso {options.lasso_penalty or '2p/n'}"
        else:
            quantiles = options.quantile_fit
        return cls(quantiles, options.logistic_lasso, options.interpolate)

    @property
    def is_simple(self) -> bool:
        return self.quantiles == "simple"

    @property
    def is_lasso(self) -> bool:
        return self.quantiles.startswith("lasso")

    def __str__(self) -> str:
        name = {"none": "uncorrected", "simple": "simple matching"}.get(self.quantiles, f"{self.quantiles} quantiles")
        if self.logistic_lasso:
            name += ", lasso logistic"
        if self.interpolate:
            name += ", interpolated"
        return name


UNCORRECTED = Strategy("none")
_FITS = ("standard", "composite", "lasso 2p/n", "lasso 2p/logn")
# Simplest first, since the first of equal scores wins.
STRATEGIES = (
    UNCORRECTED,
    *(Strategy(fit, lasso, ramp) for ramp, lasso, fit in product((False, True), (False, True), _FITS)),
    Strategy("simple"),
)
