"""Whether samples differ as a whole, by permutations within batches."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.counts.study import CountStudy
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.errors import counted
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.metrics.distances import table_distances
from q2_batchcorrect.metrics.permanova import Permanova, gower, permanova
from q2_batchcorrect.stats.shuffles import shuffles

PERMUTATIONS = 999
_SHALLOW = 0.1  # Of the median depth. Such a sample is left out, or it would set the depth for all.
_MOST_LEFT_OUT = 0.05  # Of the samples, so that a shallow batch or group stays.
_MOST_WITHOUT_REPLACEMENT = 10**9  # Reads. It is NumPy's limit.
_RAREFYING, _PERMUTING = 1, 2  # Random streams.


@dataclass(frozen=True)
class Community:
    """Some samples, each seen as a whole."""

    rows: np.ndarray
    subject: str  # What the distances compare.
    distance: str
    distances: np.ndarray
    measures: dict[str, np.ndarray]
    footing: str = ""  # Sentences on how the samples were made comparable.


@dataclass(frozen=True)
class Difference:
    test: Permanova
    changes: dict[str, float]  # A measure's adjusted difference, by contrast. Distances have none.
    mean: float = np.nan


def count_community(study: CountStudy, rows: np.ndarray, seed: int) -> Community:
    """At equal depth, since a deeper sample shows more features. A share counts in units of its sample's smallest."""
    table = study.table
    reads = table.values.tocsr()[rows]
    if not table.holds_counts:
        units = (table.smallest_shares * table.totals)[rows]
        reads.data = np.rint(reads.data / np.repeat(units, np.diff(reads.indptr)))
    depths = np.asarray(reads.sum(axis=1)).ravel()
    deep = depths >= min(_SHALLOW * np.median(depths), np.quantile(depths, _MOST_LEFT_OUT))
    depth = int(min(depths[deep].min(), _MOST_WITHOUT_REPLACEMENT))
    even = _rarefied(reads[deep], depth, np.random.default_rng([seed, _RAREFYING]))

    entropy = even / depth
    entropy.data *= -np.log(entropy.data)
    measures = {"richness": even.getnnz(axis=1), "Shannon diversity": np.asarray(entropy.sum(axis=1)).ravel()}
    unit = "reads" if table.holds_counts else "reads, with each sample's rarest feature taken as one read"
    footing = f"Samples were rarefied to {depth:,} {unit}."
    if not deep.all():
        footing += f" That left out {counted((~deep).sum(), 'shallower sample')}."
    distances = table_distances(even, names=["Bray-Curtis"])["Bray-Curtis"]
    return Community(rows[deep], "composition", "Bray-Curtis", distances, measures, footing)


def _rarefied(reads: sparse.csr_matrix, depth: int, rng: np.random.Generator) -> sparse.csr_matrix:
    even = reads.copy()
    for values in np.split(even.data, even.indptr[1:-1]):
        if values.sum() < _MOST_WITHOUT_REPLACEMENT:
            values[:] = rng.multivariate_hypergeometric(values.astype(np.int64), depth)
        else:
            values[:] = rng.multinomial(depth, values / values.sum())
    even.eliminate_zeros()
    return even


def methylation_community(study: MethylationStudy, rows: np.ndarray, seed: int) -> Community:
    profile = study.profile().take(rows)
    betas = np.array([profile.feature(index) for index in range(len(profile.feature_ids))])
    known = ~np.isnan(betas)
    # A missing value counts as its probe's mean, or a sample's mean would depend on which probes it lacks.
    seen = known.any(axis=1)
    probe_means = np.nanmean(betas[seen], axis=1, keepdims=True)
    means = np.where(known[seen], betas[seen], probe_means).mean(axis=0)
    (distances,) = profile.distances().values()
    footing = ""
    if len(betas) < study.n_features:
        footing = f"These tests used a random {len(betas):,} of the {study.n_features:,} probes."
    return Community(rows, "the methylation profile", "M-values", distances, {"mean methylation": means}, footing)


def differences(community: Community, question: Question, seed: int) -> dict[str, Difference]:
    """By the name of the distance or measure. Each is adjusted for the batches and the other covariates."""
    question = question.take(community.rows)
    design = question.design
    given = [design.batch, *design.other_batches, *design.covariates[1:]]
    rng = np.random.default_rng([seed, _PERMUTING])
    sources = shuffles(question.variable.values, PERMUTATIONS, rng, question.subjects, question.batch)
    # On the products of one centred measure, PERMANOVA is a permutation test of its linear model.
    centred = [values - values.mean() for values in community.measures.values()]
    inners = [gower(community.distances), *(np.outer(values, values) for values in centred)]
    overall, *tests = permanova(inners, question.variable, sources, given)

    found = {community.distance: Difference(overall, {})}
    model = design.within_batches(np.hstack([question.columns, question.adjusters]))
    for (name, values), test in zip(community.measures.items(), tests, strict=True):
        coefficients = np.linalg.lstsq(model, values, rcond=1e-10)[0]
        found[name] = Difference(test, dict(zip(question.contrasts, coefficients, strict=False)), values.mean())
    return found
