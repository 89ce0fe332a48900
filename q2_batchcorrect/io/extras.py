"""Read the inputs that are neither a table nor metadata: trees, taxonomies and distances."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.unreadable import reading

if TYPE_CHECKING:
    from skbio import TreeNode


def read_phylogeny(path: Path) -> "TreeNode":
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


def read_distances(path: Path) -> pd.DataFrame:
    return ProbeFile(path).to_frame().T  # Like probes, distances are dense and may be missing.
