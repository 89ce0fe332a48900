"""A simulated study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, repr=False)
class Simulated:
    table: pd.DataFrame  # Samples in rows.
    metadata: pd.DataFrame  # batch and group
    truth: pd.DataFrame  # Each feature's group_effect and batch_effect; 0 is none.
    batch_free_table: pd.DataFrame
    methylated: pd.DataFrame | None = None  # The reads behind a table of beta values.
    coverage: pd.DataFrame | None = None
    sample_sheet: pd.DataFrame | None = None  # The metadata of arrays, as Illumina's software names it.

    @property
    def notes(self) -> tuple[str, ...]:
        affected = (self.truth != 0).sum()
        return (
            f"Simulated {len(self.table):,} samples and {len(self.truth):,} features: {affected['group_effect']:,} "
            f"differ by 'group' and {affected['batch_effect']:,} by 'batch'.",
        )


def numbered(noun: str, count: int) -> pd.Index:
    return pd.Index([f"{noun}{number:0{len(str(count))}}" for number in range(1, count + 1)], name=f"{noun}-id")


def design_frame(samples: pd.Index, second_batch: np.ndarray, case: np.ndarray) -> pd.DataFrame:
    columns = {"batch": np.where(second_batch, "run2", "run1"), "group": np.where(case, "case", "control")}
    return pd.DataFrame({name: labels.ravel().astype(object) for name, labels in columns.items()}, samples)
