"""The replicates of a methylation table."""

import numpy as np

from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.design.links import Links
from q2_batchcorrect.design.swaps import without_swaps

_MOST_PROBES = 2000


def with_links(study: MethylationStudy) -> MethylationStudy:
    """With the replicates that a fit may use. An excluded sample links nothing."""
    design = study.design
    if design.roles.replicates is None:
        return study
    logits = study.table.logits
    known = ~np.isnan(logits)
    centred = np.nan_to_num(logits - (np.nansum(logits, axis=1) / known.sum(axis=1).clip(1))[:, None])
    # The probes that vary most tell people apart best.
    telling = centred[np.argsort(-(centred**2).sum(axis=1), kind="stable")[:_MOST_PROBES]].T
    links = Links.read(study.metadata, design.roles.replicates.name, study.metadata.iloc[:0])
    links = without_swaps(links, design.batch_columns, study.sample_ids, lambda rows: telling[rows] @ telling[rows].T)
    return study.with_design(design.with_links(links)).with_notes(*map(links.account, design.batch_columns))
