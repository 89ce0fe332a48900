"""The groups of samples that link a design's batches, weakest first."""

import numpy as np

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.design.cautions import THIN_OVERLAP
from q2_batchcorrect.design.links import NO_SPECIMEN
from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.design.repeats import subject_links
from q2_batchcorrect.methods.counts.correct.bias.bridges import Groups

_HELD = 1e-3  # A mock holds a feature with this share in most of its runs. Less may be crosstalk.


def linking_groups(
    study: CountStudy, design: Design, features: np.ndarray, with_mocks: bool, always: bool
) -> list[Groups]:
    """`with_mocks` is false once an earlier step has moved the samples, since it leaves the mocks behind."""
    found = [Groups(subject_links(design), design.batch.values)]
    links = design.roles.links
    if links is not None:
        if not with_mocks:
            links = links.without_mocks()
        codes = links.spanning(design.batch)
        shares = _mock_shares(study, codes[links.n_samples :], features)
        rests_on_links = design.overlap(study.design.matrix) < THIN_OVERLAP
        found.append(Groups(codes, links.batches(design.batch), shares, alone=always and rests_on_links))
    return [groups for groups in found if (groups.codes != NO_SPECIMEN).any()]


def _mock_shares(study: CountStudy, specimens: np.ndarray, features: np.ndarray) -> np.ndarray | None:
    mocks = study.mocks
    if mocks is None or not len(specimens):
        return None
    shares = mocks.shares(mocks.feature_ids.get_indexer(study.table.feature_ids[features])).toarray()
    for specimen in np.unique(specimens):
        runs = specimens == specimen
        is_held = (np.median(shares[runs], axis=0) >= _HELD) & (specimen != NO_SPECIMEN)
        shares[np.ix_(runs, ~is_held)] = np.nan
    return shares
