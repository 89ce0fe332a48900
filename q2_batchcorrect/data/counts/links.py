"""The replicates and mock communities of a table of abundances."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.design.columns import find_column, is_blank
from q2_batchcorrect.design.joining import UserMetadata, as_frame, join_metadata
from q2_batchcorrect.design.links import Links
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.swaps import without_swaps
from q2_batchcorrect.errors import listed
from q2_batchcorrect.stats.shares import proportions

_MOST_FEATURES = 200
_FINEST_SHARE = 1e-4  # Below this, a log share is mostly the luck of detection.
_LEAST_READS = 0.1  # Of the samples' median. A control with fewer has failed.


def read_links(
    table: Table, joined: pd.DataFrame, metadata: UserMetadata, design: Design, blanks: pd.Index
) -> tuple[Links, Table | None]:
    """The links, and the table of their mocks. `joined` holds the samples' rows of `metadata`."""
    assert design.roles.replicates is not None
    name = design.roles.replicates.name
    mocks = None
    rows = joined.iloc[:0]
    cautions = []
    if table.whole is not None:
        whole = table.whole
        everyone = join_metadata(as_frame(metadata), whole.sample_ids, whole.feature_ids)[0]
        named = ~whole.sample_ids.isin(table.sample_ids) & ~is_blank(find_column(everyone, name))
        named &= ~whole.sample_ids.isin(blanks)
        has_reads = whole.totals >= _LEAST_READS * np.median(table.totals)
        if (named & ~has_reads).any():
            cautions.append(
                f"Controls {listed(whole.sample_ids[named & ~has_reads])} have too few reads to link batches."
            )
        rows = everyone[named & has_reads]
        mocks = whole.take(np.flatnonzero(named & has_reads)) if len(rows) else None

    values = table.values if mocks is None else sparse.vstack([table.values, mocks.values], format="csc")
    logs = common_logs(proportions(values), 1 / table.typical_depth)
    links = replace(Links.read(joined, name, rows), cautions=tuple(cautions))
    return without_swaps(links, design.batch_columns, table.sample_ids, lambda some: logs[some] @ logs[some].T), mocks


def common_logs(shares: sparse.csc_matrix, floor: float) -> np.ndarray:
    """Centred log-ratios of the commonest features."""
    commonest = np.argsort(-shares.getnnz(axis=0), kind="stable")[:_MOST_FEATURES]
    logs = np.log1p(shares[:, commonest].toarray() / max(floor, _FINEST_SHARE))
    return logs - logs.mean(axis=1, keepdims=True)
