"""A methylation table and its metadata, validated and joined, with a draw of its probes in memory."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
import pandas as pd

from q2_batchcorrect.data.ids import require_same_ids, sorted_ids
from q2_batchcorrect.data.methylation.known_batches import MethylationTruth
from q2_batchcorrect.data.methylation.planting import MethylationTestbed
from q2_batchcorrect.data.methylation.probes import FrameSource, Probes, Source, with_coverage
from q2_batchcorrect.data.protocols import Profile
from q2_batchcorrect.design.batches import crossed_columns, refuse_fixed_positions
from q2_batchcorrect.design.cautions import design_cautions
from q2_batchcorrect.design.joining import UserMetadata, as_frame, join_metadata, unusable_samples
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.errors import DesignError, InputError, listed
from q2_batchcorrect.spec import limits
from q2_batchcorrect.spec.ports import ABUNDANCES, BETAS, READS, Method

if TYPE_CHECKING:
    from skbio import TreeNode

# What needs every probe at once (priors, evidence, reports) is estimated from a seeded draw of this size.
MOST_DRAWN = 20_000
MOST_DRAWN_CELLS = 4_000_000
_FEWEST_DRAWN = 500
_COLUMNS_SEEN = 50  # To tell whether a DataFrame is the wrong way round.
EPIC_V2_SUFFIX = re.compile(r"_[TB][CO]\d+$")

_MOST_PRIVATE = 0.01  # The share of probes that may be measured in one batch only without a caution.


@dataclass(frozen=True)
class ProbeTable:
    source: Source
    coverage: Source | None
    scale: str
    sample_ids: pd.Index  # Sorted, without the excluded samples.
    columns: np.ndarray  # Where those are in the source.
    seed: int

    @classmethod
    def open(
        cls,
        table: object,
        metadata: UserMetadata,
        coverage: object,
        stated: str | None,
        seed: int,
        left_out: Callable[[pd.DataFrame], tuple[np.ndarray, list[str]]],
    ) -> tuple["ProbeTable", pd.DataFrame, list[str]]:
        """With the metadata of its samples, and notes. `stated` is the scale that the user gave."""
        metadata = as_frame(metadata)
        known_samples = metadata.index.map(str)
        source = as_source(table).oriented(known_samples)
        reads = None if coverage is None else as_source(coverage).oriented(known_samples)
        limits.check("samples", len(source.sample_ids))
        ids, order = sorted_ids(source.sample_ids, "sample")
        joined, matching = join_metadata(metadata, ids, pd.Index(getattr(table, "columns", [])[:_COLUMNS_SEEN]))
        if reads is not None and not sorted_ids(reads.sample_ids, "sample")[0].equals(ids):
            differing = listed(ids.symmetric_difference(reads.sample_ids))
            raise InputError(f"Samples {differing} are in only one of the table and the coverage. Filter both alike.")
        if source.scale == READS and reads is None:
            raise InputError("The table holds methylated reads. Give their coverage too.")
        excluded, notes = left_out(joined)
        if stated == ABUNDANCES:
            raise InputError("scale says that the table holds abundances, but it was given as methylation.")
        scale = READS if reads is not None else stated or source.scale or "beta"
        probes = cls(source, reads, scale, ids[~excluded], order[~excluded], seed)
        return probes, joined[~excluded], [*matching, *notes]

    @cached_property
    def _draw(self) -> tuple[Probes, int]:
        most = min(MOST_DRAWN, max(_FEWEST_DRAWN, MOST_DRAWN_CELLS // len(self.sample_ids)))
        probes, count = self.source.draw(most, self.seed)
        limits.check("features", count)
        coverage = None
        if self.coverage is not None:
            coverage, covered = self.coverage.draw(most, self.seed)
            if covered != count:
                coverage = None  # Which `with_coverage` refuses.
        return self._checked(probes, coverage).samples(self.columns), count

    @property
    def drawn(self) -> Probes:
        return self._draw[0]

    @property
    def n_probes(self) -> int:
        return self._draw[1]

    @cached_property
    def logits(self) -> np.ndarray:
        """Of the drawn probes."""
        return self.drawn.logits(self.scale)

    @property
    def feature_ids(self) -> pd.Index:
        return pd.Index(self.drawn.ids, dtype=object)

    def blocks(self) -> Iterator[Probes]:
        """Every probe and every sample, in the source's order."""
        coverages = () if self.coverage is None else self.coverage.blocks()
        return (self._checked(*pair) for pair in zip_longest(self.source.blocks(), coverages))

    def _checked(self, probes: Probes, coverage: Probes | None) -> Probes:
        ids = self.source.sample_ids
        if self.coverage is not None:
            columns = pd.Index(self.coverage.sample_ids).get_indexer(ids)
            probes = with_coverage(probes, coverage, columns)
        probes.check(self.scale, ids)
        return probes


@dataclass(frozen=True)
class MethylationStudy:
    table: ProbeTable
    metadata: pd.DataFrame
    design: Design
    notes: tuple[str, ...]

    @classmethod
    def open(cls, table: object, metadata: UserMetadata, options: Any, coverage: object = None) -> "MethylationStudy":
        left_out = partial(unusable_samples, options=options)
        stated = getattr(options, "scale", None)
        probes, joined, notes = ProbeTable.open(table, metadata, coverage, stated, options.random_seed, left_out)
        design = Design.read(joined, options)
        return cls(probes, joined, design, (*design.notes, *notes))

    @property
    def sample_ids(self) -> pd.Index:
        return self.table.sample_ids

    @property
    def n_excluded(self) -> int:
        return len(self.table.source.sample_ids) - len(self.sample_ids)

    @property
    def n_features(self) -> int:
        return self.table.n_probes

    @property
    def holds(self) -> str:
        return BETAS if self.table.coverage is None else READS

    def with_design(self, design: Design) -> "MethylationStudy":
        return replace(self, design=design)

    def with_notes(self, *notes: str) -> "MethylationStudy":
        return replace(self, notes=(*self.notes, *notes))

    def require_suited(self, name: str, method: Method) -> None:
        if not {BETAS, READS} & {*method.kinds}:
            raise InputError(f"The table looks like methylation values, and {name} is for abundances. Use `correct`.")
        if self.holds not in method.kinds:
            raise InputError(
                "combat_biseq needs methylated reads and their coverage; `correct` takes either, and the rest neither."
            )

    def profile(self, as_counts: bool = False, phylogeny: "TreeNode | None" = None) -> Profile:
        from q2_batchcorrect.data.methylation.profile import BetaProfile  # It loads Numba.

        return BetaProfile(self.table.drawn, self.table.scale)

    def testbed(self) -> MethylationTestbed:
        return MethylationTestbed.of(self.table.drawn, self.table.scale, self._with_probes, self.table.seed)

    def _with_probes(self, probes: Probes) -> "MethylationStudy":
        def source(values: np.ndarray) -> FrameSource:
            return FrameSource(pd.DataFrame(values.T, self.sample_ids, probes.ids))

        coverage = None if probes.coverage is None else source(probes.coverage)
        columns = np.arange(len(self.sample_ids))
        table = replace(self.table, source=source(probes.values), coverage=coverage, columns=columns)
        return replace(self, table=table)

    def known_truth(self) -> MethylationTruth:
        return MethylationTruth(self.testbed())

    def profile_notes(self) -> list[str]:
        drawn, count = len(self.table.drawn), self.table.n_probes
        return [f"This report uses a random {drawn:,} of the {count:,} probes."] if drawn < count else []

    def matching(self, raw: Profile, corrected: object) -> tuple[Profile, Profile, list[str]]:
        return raw, raw.like(self._drawn_from(corrected)), []

    def _drawn_from(self, corrected: object) -> np.ndarray:
        raw = self.table
        source = as_source(corrected).oriented(raw.sample_ids)
        ids = pd.Index(source.sample_ids)
        differing = ids.symmetric_difference(raw.source.sample_ids)
        if len(differing) or ids.has_duplicates:
            raise InputError(
                f"The two tables' samples differ: {listed([*differing, *ids[ids.duplicated()]])}. Filter both alike."
            )
        after = replace(raw, source=source, columns=ids.get_indexer(raw.sample_ids))
        require_same_ids(raw, after)
        if after.n_probes != raw.n_probes:
            raise InputError(
                f"The table has {raw.n_probes:,} probes and the corrected one {after.n_probes:,}. Filter both alike."
            )
        return after.drawn.values

    def require_correctable(self) -> None:
        self.design.require_correctable(lone_samples=None)
        refuse_fixed_positions(self.design)
        crossed_columns(self.design, None)
        if not self._shared.any():
            suffixed = [name for name in self.table.drawn.ids if EPIC_V2_SUFFIX.search(name)]
            fix = "Check that every batch names its probes alike."
            if suffixed:
                fix = (
                    f"EPIC v2 adds a suffix to probe names, as in '{suffixed[0]}'. Remove it before merging the arrays."
                )
            raise DesignError(f"No probe has values in more than one batch, so the batches cannot be compared. {fix}")

    def cautions(self) -> list[str]:
        cautions = design_cautions(self.design)
        private = (self._measured.sum(axis=0) == 1).mean()
        if private > _MOST_PRIVATE:
            cautions.append(
                f"{private:.0%} of the probes have values in one batch only, so no correction can move them. Check "
                "that all batches come from one array version and went through the same filters."
            )
        return cautions

    def overlap_note(self) -> str:
        everywhere = self._measured.all(axis=0).mean()
        return f"Probes with values in every batch: {everywhere:.1%}; in two or more: {self._shared.mean():.1%}."

    def sharing(self) -> dict[str, np.ndarray]:
        return {
            "probes": self._measured.sum(axis=1),
            "probes in another batch too": (self._measured & self._shared).sum(axis=1),
        }

    @cached_property
    def _measured(self) -> np.ndarray:
        """Batches by drawn probes: whether the batch has a value."""
        known = ~np.isnan(self.table.logits)
        return np.array([known[:, rows].any(axis=1) for rows in self.design.members])

    @property
    def _shared(self) -> np.ndarray:
        return self._measured.sum(axis=0) > 1


def is_source(table: object) -> TypeGuard[Source]:
    return hasattr(type(table), "draw")  # On the type, since a DataFrame has an attribute for each column.


def as_source(table: object) -> Source:
    if isinstance(table, pd.DataFrame):
        return FrameSource(table)
    if not is_source(table):
        raise InputError(f"A methylation table must be a DataFrame with samples in rows, not {type(table).__name__}.")
    return table
