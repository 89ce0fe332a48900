"""One view for every type of table, since an input has one view whichever of its types it is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import biom
import pandas as pd
from q2_types.feature_table import BIOMV210Format


@dataclass(frozen=True)
class TableView:
    """A biom.Table, or a methylation table as a DataFrame or as a file that is read in blocks."""

    table: Any


def biom_to_view(stored: BIOMV210Format) -> TableView:
    from q2_batchcorrect.io.biom_files import read_biom

    return TableView(read_biom(stored.path))


def view_to_biom(view: TableView) -> BIOMV210Format:
    from q2_batchcorrect.io.biom_files import write_hdf5

    table = view.table
    if isinstance(table, pd.DataFrame):
        table = biom.Table(table.T.to_numpy(), table.columns, table.index)
    stored = BIOMV210Format()
    write_hdf5(table, Path(str(stored)))
    return stored


TRANSFORMERS = [biom_to_view, view_to_biom]
