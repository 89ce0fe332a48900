"""The sections that only a report on methylation has."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess import thresholds
from q2_batchcorrect.assess.evaluating.judging import Row
from q2_batchcorrect.assess.features import term_q_values
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.data.methylation.profile import DISTANCE, BetaProfile
from q2_batchcorrect.data.protocols import Profile, Study
from q2_batchcorrect.design.batches import finest_columns, given_the_others
from q2_batchcorrect.errors import counted
from q2_batchcorrect.methods.methylation.probe_model import CLUSTERS, alike_groups, genotype_like
from q2_batchcorrect.metrics.permanova import principal_coordinates
from q2_batchcorrect.report import figures, probe_figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section
from q2_batchcorrect.spec.options import ThreadOptions
from q2_batchcorrect.spec.ports import READS

_LARGE_SHIFT = 0.1  # In beta: a difference that studies commonly report as a finding.
_ROWS_SHOWN = 10


def probe_sections(
    study: Study, profiles: dict[str, Profile], variation: Variation, options: ThreadOptions
) -> tuple[list[Section], list[Row]]:
    """With their metrics. `profiles` holds the raw table, and perhaps a corrected one. Abundances get none."""
    tables = {table: profile for table, profile in profiles.items() if isinstance(profile, BetaProfile)}
    if not tables:
        return [], []
    probes = _Probes(study, tables)
    found = {
        "Batch columns": probes.columns(variation, options),
        "Shift of each probe": probes.shifts(),
        "Genotype-like probes": probes.genotypes(),
        "Missing values": probes.missing(variation),
    }
    sections = [Section(title, parts) for title, (parts, _) in found.items() if parts]
    return sections, [row for _, rows in found.values() for row in rows]


@dataclass(frozen=True)
class _Probes:
    study: Study
    tables: dict[str, BetaProfile]

    @property
    def raw(self) -> BetaProfile:
        return self.tables["raw"]

    @property
    def _ids(self) -> pd.Index:
        return self.raw.feature_ids.rename("feature-id")

    @property
    def _is_draw(self) -> bool:
        return len(self._ids) < self.study.n_features

    @property
    def _looked_at(self) -> str:
        return counted(len(self._ids), "probe") + (" in this report's draw" if self._is_draw else "")

    def columns(self, variation: Variation, options: ThreadOptions) -> tuple[list[Part], list[Row]]:
        design = self.study.design
        if not design.other_batches:
            return [], []
        frame = pd.DataFrame(index=pd.Index([], name="column"))
        rows: list[Row] = []
        for column in variation.batch_columns:
            own = given_the_others(design, column.name)
            frame.loc[column.name, "batches"] = len(own.batch.sizes)
            for table, profile in self.tables.items():
                q_values = term_q_values(profile, own, 0, design.roles.subject_codes, options)
                count = (q_values <= thresholds.SIGNIFICANT).sum()
                frame.loc[column.name, f"probes affected, {table}"] = count
                rows.append((table, column.name, "adjusted features associated", "", count))
        caption = (
            f"Of {self._looked_at}, those that differ between each column's batches, given the other columns and the "
            f"covariates ({self.raw.test}, false discovery rate {thresholds.SIGNIFICANT})."
        )
        return [Numbers("batch-columns", frame.astype(int), caption), *self._layout(variation)], rows

    def _layout(self, variation: Variation) -> list[Part]:
        first, *crossed = finest_columns(variation.sampling.design)[0]
        if not crossed:
            return []
        places = [pd.Series(column.labels, name=column.name) for column in (crossed[0], first)]
        rows: dict[str, dict[str, pd.DataFrame]] = {"Mean beta": {}, "PC 1": {}}
        for table, profile in self.tables.items():
            means = profile.sample_measures()["mean beta"][variation.sampling.rows]
            scores = principal_coordinates(variation.inners[table, DISTANCE])[0][:, 0]
            for row, values in zip(rows.values(), (means, scores), strict=True):
                row[table] = pd.Series(values).groupby(places).mean().unstack()
        draw = partial(probe_figures.layout, rows=rows)
        caption = f"The samples, by '{first.name}' and '{crossed[0].name}'. Stripes show an effect; white is empty."
        return [Plot("layout", draw, caption)]

    def shifts(self) -> tuple[list[Part], list[Row]]:
        if "corrected" not in self.tables:
            return [], []
        before = self.raw.betas
        moves = pd.DataFrame(abs(self.tables["corrected"].betas - before).T, columns=self._ids)
        columns = {"mean beta": self._mean_betas, "mean shift": moves.mean(), "largest shift": moves.max()}
        frame = pd.DataFrame(columns).dropna().sort_values("mean shift", ascending=False, kind="stable")
        if frame.empty:
            return [], []
        typical = frame["mean shift"].median()
        n_large = int((frame["largest shift"] > _LARGE_SHIFT).sum())
        summary = (
            f"The median probe moved by {typical:.3f} in beta value, on average over its samples. Of "
            f"{self._looked_at}, {n_large:,} moved by over {_LARGE_SHIFT} in some sample."
        )
        if self._is_draw:
            summary += " A correction's status has the `largest_shift` of every probe."
        draw = partial(probe_figures.shifts, table=frame)
        parts: list[Part] = [
            summary,
            Plot("shifts", draw, "A shift is the size of the change from the raw beta value to the corrected one."),
            Numbers("shifts", frame, "The probes that moved most.", _ROWS_SHOWN),
        ]
        return parts, [("corrected", "", "median shift in beta", "", typical)]

    @property
    def _mean_betas(self) -> pd.Series:
        return pd.DataFrame(self.raw.betas.T, columns=self._ids).mean()

    def genotypes(self) -> tuple[list[Part], list[Row]]:
        if self.raw.scale == READS:
            return [], []
        design = self.study.design
        logits = self.raw.probes.logits(self.raw.scale)
        found = genotype_like(logits, alike_groups(finest_columns(design)[0][0], design.covariates))
        rows: list[Row] = [("raw", "", "genotype-like probes", "", found.sum())]
        summary = (
            f"Genotype-like: {found.sum():,} of {self._looked_at}. A probe counts if {CLUSTERS}, and neither batch nor "
            "covariates explain which. Batches differ in genotype by chance, so a correction should leave it alone."
        )
        if not found.any():
            return [summary], rows
        frame = self._mean_betas[found].to_frame("mean beta")
        if "corrected" in self.tables:
            moves = np.nan_to_num(abs(self.tables["corrected"].betas[found] - self.raw.betas[found]))
            frame["largest shift"] = moves.max(axis=1).round(6)
            frame = frame.sort_values("largest shift", ascending=False, kind="stable")
            summary += f" This one changed {(frame['largest shift'] > 0).sum():,} of them."
        if self._is_draw:
            summary += " A correction's status names those of the whole table."
        return [summary, Numbers("genotype-like", frame, "The genotype-like probes.", _ROWS_SHOWN)], rows

    def missing(self, variation: Variation) -> tuple[list[Part], list[Row]]:
        shares = {table: np.isnan(profile.logits).mean(axis=0) for table, profile in self.tables.items()}
        rows: list[Row] = [(table, "", "share missing", "", own.mean()) for table, own in shares.items()]
        if not np.any(list(shares.values())):
            return [f"No value is missing in the {self._looked_at}."], rows
        by_sample = pd.DataFrame(shares, self.study.sample_ids.rename("sample-id")).add_prefix("share missing, ")
        columns = self.study.design.batch_columns
        by_batch = pd.concat({each.name: by_sample.groupby(each.labels).mean() for each in columns})
        by_batch = by_batch.rename_axis(["column", "batch"]).reset_index()
        worst_first: dict[str, Any] = {"by": list(by_sample.columns), "ascending": False, "kind": "stable"}
        sampling = variation.sampling
        panels = [{table.capitalize(): own[sampling.rows] for table, own in shares.items()}]
        style: dict[str, Any] = {"label": "Share missing", "log": False, "sample_ids": sampling.ids}
        overall = " and ".join(f"{own.mean():.2%} of the {table} values" for table, own in shares.items())
        parts: list[Part] = [
            f"In the {self._looked_at}, {overall} are missing. A sample or a batch that lacks many may have failed.",
            Plot(
                "missing",
                partial(figures.by_batch, rows=panels, batch=sampling.design.batch, **style),
                "Each sample's share of missing values, by batch. Lines are medians.",
            ),
            Numbers("missing-by-sample", by_sample.sort_values(**worst_first), "By sample, worst first.", _ROWS_SHOWN),
            Numbers("missing-by-batch", by_batch.sort_values(**worst_first), "By batch, worst first.", _ROWS_SHOWN),
        ]
        return parts, rows
