"""Correct each replicate of a table of abundances with a model that did not take it for one."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.methods.counts.correct import apply_model, fit_model
from q2_batchcorrect.spec.corrections import FitOptions


def held_out_values(study: CountStudy, options: FitOptions, corrected: sparse.csc_matrix) -> sparse.csc_matrix | None:
    """The `corrected` values, with those rows replaced. None if no replicates informed the fit."""
    links = study.design.roles.links
    if links is None:
        return None
    pieces = [corrected]
    sources = np.arange(links.n_samples)
    for fold in links.folds(study.design.batch_columns):
        model = fit_model(replace(study, design=study.design.with_links(links.without(fold))), options)
        rows = np.flatnonzero(fold[: links.n_samples])
        sources[rows] = sum(piece.shape[0] for piece in pieces) + np.arange(len(rows))
        pieces.append(apply_model(model, study.table.take(rows), study.metadata.iloc[rows], options).values)
    return sparse.vstack(pieces, format="csr")[sources].tocsc()
