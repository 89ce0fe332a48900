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
        quantiles = (
            f"lasso {options.lasso_penalty or '2p/n'}" if options.quantile_fit == "lasso" else options.quantile_fit
        )
        return cls("simple" if options.simple_match else quantiles, options.logistic_lasso, options.interpolate)

    @property
    def is_lasso(self) -> bool:
        return self.quantiles.startswith("lasso")

    def __str__(self) -> str:
        name = {"none": "uncorrected", "simple": "simple matching"}.get(self.quantiles, f"{self.quantiles} quantiles")
        return name + ", lasso logistic" * self.logistic_lasso + ", interpolated" * self.interpolate


UNCORRECTED = Strategy("none")
_FITS = ("standard", "composite", "lasso 2p/n", "lasso 2p/logn")
# Simplest first, since the first of equal scores wins.
STRATEGIES = (
    UNCORRECTED,
    *(Strategy(fit, lasso, ramp) for ramp, lasso, fit in product((False, True), (False, True), _FITS)),
    Strategy("simple"),
)
