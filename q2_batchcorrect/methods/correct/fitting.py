"""Learn a model from a study."""

from functools import partial

import numpy as np
from scipy import sparse

from q2_batchcorrect.blocks import Block, map_blocks
from q2_batchcorrect.design import Design
from q2_batchcorrect.errors import DesignError
from q2_batchcorrect.keys import cell_keys
from q2_batchcorrect.methods.correct.bias import fit_bias, remove_bias
from q2_batchcorrect.methods.correct.coding import learn_codings
from q2_batchcorrect.methods.correct.mapping import LEAST_WEIGHT, Keys, MapBuilder, send_through
from q2_batchcorrect.methods.correct.plan import make_plan
from q2_batchcorrect.methods.correct.target import fit_target
from q2_batchcorrect.methods.evidence import effect_probability, rank_p_values
from q2_batchcorrect.methods.kinds import Kinds
from q2_batchcorrect.model import BatchModel, Step, Target
from q2_batchcorrect.options import FitOptions
from q2_batchcorrect.study import Study

FEWEST_NON_ZEROS = 3
_CASE_MIX_ROWS = 256


def fit_model(study: Study, options: FitOptions) -> BatchModel:
    table, plan = study.table, make_plan(study, options)
    features = np.flatnonzero(table.values.getnnz(axis=0) >= FEWEST_NON_ZEROS)
    if not len(features):
        raise DesignError(f"No feature is in {FEWEST_NON_ZEROS} or more samples. Collapse the table to a higher rank.")
    shares, steps = table.shares(features), []
    mean_shares = np.asarray(shares.mean(axis=0)).ravel()
    for number, design in enumerate(plan.designs):
        keys = cell_keys(table.sample_ids, table.feature_ids[features], options.random_seed + number)
        steps.append(_fit_step(shares, design, plan.reference_rows, keys, options))
        if design is not plan.designs[-1]:
            shares = send_through(steps[-1].maps, shares, design.batch.values, keys, options)
    settings = options.zeros, options.random_seed, options.exclude_column, options.exclude_values
    return BatchModel(table.feature_ids[features], mean_shares, steps, *settings, [*study.notes, *plan.notes])


def _fit_step(
    shares: sparse.csc_matrix, design: Design, reference_rows: np.ndarray | None, keys: Keys, options: FitOptions
) -> Step:
    batch, labels = design.batch.values, np.array(design.batch_labels, dtype=object)
    is_reference = np.isin(np.arange(len(labels)), [] if reference_rows is None else batch[reference_rows])
    in_target = is_reference | (reference_rows is None)

    evidence = effect_probability(rank_p_values(shares, design, options))
    log_bias = fit_bias(shares, design, evidence[1:][design.owners].T, in_target, options)
    batch_weight = evidence[0]
    if log_bias.any():
        shares = remove_bias(shares, batch, log_bias, options)
        evidence = effect_probability(rank_p_values(shares, design, options))
        # The bias may hide a feature's batch effect from the test without removing it from its zeros.
        batch_weight = np.maximum(batch_weight, evidence[0])

    centred = design.matrix - design.matrix.mean(axis=0)
    kinds = Kinds.find(batch, centred)
    fit = partial(_fit_block, kinds, evidence[1:][design.owners].T, in_target)
    pieces = [vars(piece).values() for piece in map_blocks(fit, shares, options, "Fitting the target")]
    target = Target(*map(np.concatenate, zip(*pieces, strict=True)))
    weights = np.outer(~is_reference, batch_weight * (batch_weight > LEAST_WEIGHT))
    maps = MapBuilder(design.members, kinds, target, weights, options.zeros == "keep", keys).build(
        shares, log_bias, options
    )

    mix = centred[np.lexsort((batch, *centred.T[::-1]))][:: -(-len(batch) // _CASE_MIX_ROWS)]
    codings, n_samples = learn_codings(design), int(in_target[batch].sum())
    return Step(design.batch.name, [*labels], [*labels[is_reference]], codings, mix, n_samples, target, maps)


def _fit_block(kinds: Kinds, protected: np.ndarray, in_target: np.ndarray, block: Block) -> Target:
    return fit_target(block, kinds, protected[block.features], in_target)
