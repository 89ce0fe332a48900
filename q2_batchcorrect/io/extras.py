"""Read the optional inputs of reports."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.grid import reading
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.probes import ProbeFile


def read_phylogeny(path: Path) -> Any:
    import skbio

    with reading(path), open(path, encoding="utf-8-sig") as file:
        try:
            return skbio.TreeNode.read(file, format="newick", convert_underscores=False, verify=False)
        except skbio.io.NewickFormatError as error:
            raise InputError(f"{path.name} is not a Newick tree ({error}). Export it again.") from None


def read_taxonomy(path: Path, feature_ids: Collection[str]) -> pd.Series:
    """The lineage column or, if there is a column for each rank, those joined."""
    frame = read_metadata(path, feature_ids).select_dtypes(exclude="number").astype(object).fillna("")
    return frame["Taxon"] if "Taxon" in frame else frame.agg(";".join, axis=1)


def read_distances(paths: list[Path]) -> list[pd.DataFrame]:
    return [ProbeFile(path).to_frame().T for path in paths]
