"""Plots of single features and of samples, by batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.data.protocols import Profile
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.labels import short_names
from q2_batchcorrect.report.parts import Plot

PLOTTED = 6


def feature_names(ids: pd.Index, taxonomy: Any) -> pd.Series:
    """Each feature's lowest named rank and its ID, or the ID alone."""
    names = pd.Series(ids, ids)
    if taxonomy is None:
        return names
    if isinstance(taxonomy, pd.DataFrame):
        taxonomy = taxonomy["Taxon"] if "Taxon" in taxonomy else taxonomy.iloc[:, 0]
    lineages = pd.Series(taxonomy).dropna().rename(index=str)
    lowest = lineages[~lineages.index.duplicated()].reindex(ids).dropna().map(_lowest_rank)
    names[lowest.index] = [
        f"{rank} ({cut})" if rank else name
        for (name, rank), cut in zip(lowest.items(), short_names(lowest.index, 13), strict=True)
    ]
    return names


def _lowest_rank(lineage: object) -> str:
    ranks = [rank.strip() for rank in str(lineage).replace("|", ";").split(";")]
    named = [rank for rank in ranks if rank and not rank.endswith("__")]
    # Some databases give a species by its epithet alone.
    is_epithet = len(named) > 1 and named[-1].startswith("s__") and named[-1][3:4].islower()
    return " ".join(named[-2:] if is_epithet else named[-1:])


def feature_plot(
    profiles: dict[str, Profile], chosen: np.ndarray, names: pd.Series, sampling: Sampling, caption: str
) -> Plot:
    """A row for each chosen feature, or for each pair of them if there is one table."""
    chosen = chosen[:PLOTTED]
    panels = []
    for number, (feature, name) in enumerate(zip(chosen, short_names(names.iloc[chosen], 48), strict=True), start=1):
        for table, profile in profiles.items():
            title = f"{number}. {name}: {table}" if len(profiles) > 1 else f"{number}. {name}"
            panels.append((title, profile.feature(feature)[sampling.rows]))
    rows = [dict(panels[first : first + 2]) for first in range(0, max(len(panels) - 1, 1), 2)]
    profile = next(iter(profiles.values()))
    style: dict[str, Any] = {"label": profile.unit, "log": profile.log_scale, "shared": len(profiles) > 1}
    return Plot("features", _by_batch(rows, sampling, **style), caption)


def _by_batch(rows: list[dict[str, np.ndarray]], sampling: Sampling, **style: Any) -> Callable[[Any], None]:
    return partial(figures.by_batch, rows=rows, batch=sampling.design.batch, sample_ids=sampling.ids, **style)


def sample_plots(profiles: dict[str, Profile], sampling: Sampling) -> list[Plot]:
    measures = {table: profile.take(sampling.rows).sample_measures() for table, profile in profiles.items()}
    plots = _density_plots(profiles, sampling)
    for name in next(iter(measures.values())):
        rows = [{table.capitalize(): own[name] for table, own in measures.items()}]
        by_batch = _by_batch(rows, sampling, label=name.capitalize(), log=name == "depth")
        plots.append(Plot(name.replace(" ", "-"), by_batch, f"Each sample's {name}, by batch. Lines are medians."))
    return plots


def _density_plots(profiles: dict[str, Profile], sampling: Sampling) -> list[Plot]:
    """One for each batch column, if the table's values have a density."""
    taken = {table.capitalize(): profile.take(sampling.rows) for table, profile in profiles.items()}
    plots = []
    for number, column in enumerate(sampling.design.batch_columns, start=1):
        curves = {table: profile.densities(column) for table, profile in taken.items()}
        if not next(iter(curves.values())).empty:
            draw = partial(figures.lines, panels=curves, across="Beta value", up="Density")
            name = "densities" if number == 1 else f"densities-{number}"
            plots.append(Plot(name, draw, f"Beta values in each batch of '{column.name}'."))
    return plots
