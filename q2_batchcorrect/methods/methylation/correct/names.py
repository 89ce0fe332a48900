"""Find a later table's probes in a model, across array versions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from q2_batchcorrect.data.methylation.study import EPIC_V2_SUFFIX
from q2_batchcorrect.errors import InputError, listed

_LEAST_OVERLAP = 0.1  # Of a table's probes. An EPIC v2 table has about 0.4 of them in a 450K model.


@dataclass(frozen=True)
class ProbeNames:
    known: pd.Index

    def places(self, ids: list[str]) -> np.ndarray:
        """Each probe's row, or -1. Failing its own name, it is matched by its CpG: the name without EPIC v2's suffix.

        So several v2 probes may share a v1 probe's row. A CpG with several probes in the model matches none.
        """
        places = self.known.get_indexer(ids)
        lacking = np.flatnonzero(places < 0)
        if len(lacking):
            sites = [EPIC_V2_SUFFIX.sub("", ids[place]) for place in lacking]
            has_suffix = np.array([site != ids[place] for site, place in zip(sites, lacking, strict=True)])
            rows = np.r_[self._by_site.to_numpy(), -1][self._by_site.index.get_indexer(sites)]
            places[lacking] = np.where(has_suffix, self.known.get_indexer(sites), rows)
        return places

    @cached_property
    def _by_site(self) -> pd.Series:
        """The rows of the model's suffixed probes."""
        sites = self.known.map(lambda name: EPIC_V2_SUFFIX.sub("", name))
        return pd.Series(np.arange(len(sites)), sites)[(sites != self.known) & ~sites.duplicated(keep=False)]

    def require_overlap(self, drawn: list[str], n_probes: int) -> None:
        """A part of an array is fine, and so is a whole array for a model of a part."""
        found = (self.places(drawn) >= 0).mean() * n_probes
        if found < _LEAST_OVERLAP * min(n_probes, len(self.known)):
            raise InputError(
                f"The table shares few probes with the model: about {found:,.0f} of its {n_probes:,}. Its probes are "
                f"{listed(drawn, 2)}, and the model's {listed(self.known[:3], 2)}. Name them as in the training table. "
                "EPIC v2's suffixes, such as _TC21, may stay."
            )
