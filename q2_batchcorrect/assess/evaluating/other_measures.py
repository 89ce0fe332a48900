"""Measures of one table that papers report, and that no verdict rests on."""

from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Distances
from q2_batchcorrect.data.protocols import Profile
from q2_batchcorrect.metrics import mixing
from q2_batchcorrect.metrics.identity import replicate_ratio
from q2_batchcorrect.metrics.permanova import gower_in_place, principal_coordinates
from q2_batchcorrect.metrics.prediction import forest_score
from q2_batchcorrect.parallel.threads import thread_count
from q2_batchcorrect.spec.assessments import EvaluateOptions
from q2_batchcorrect.stats.keys import subsample

MOST_FOREST_SAMPLES = 600  # The forests are the slowest measure.
_MOST_FULL_CLUSTERS = 13  # With more, a covariance of all features for each would take minutes.
_CLUSTERED_AXES = 30

Measure = tuple[str, str, str, float]  # A variable, a metric, a distance and a value.


def forest_scores(profile: Profile, sampling: Sampling, options: EvaluateOptions) -> list[Measure]:
    design = sampling.design
    grown_on = subsample(sampling.ids, design.batch.values, MOST_FOREST_SAMPLES, options.random_seed)
    predictors = profile.take(grown_on).predictors()
    rows = []
    for each in (design.batch, *design.covariates[:1]):
        rows_known = grown_on[each.known[grown_on]]
        if not len(rows_known):
            continue
        own = profile.take(rows_known).predictors() if each.n_gaps else predictors
        subjects = None if sampling.subjects is None else sampling.subjects[rows_known]
        score = forest_score(own, each.take(rows_known), subjects, options.random_seed, thread_count(options))
        rows.append((each.name, "forest RMSE" if each.is_numeric else "forest AUC", "", score))
    return rows


def mixing_scores(profile: Profile, sampling: Sampling) -> list[Measure]:
    batch = sampling.design.batch
    space, coordinates = profile.mixing_space()
    neighbours = mixing.neighbour_counts(space, batch.values)
    scores = {
        "kBET": mixing.kbet(neighbours, batch.values),
        "iLISI": mixing.ilisi(neighbours),
        "batch ASW": 1 - abs(mixing.silhouette(space, batch.values)),
    }
    if coordinates is None or len(batch.sizes) > _MOST_FULL_CLUSTERS:
        coordinates = principal_coordinates(gower_in_place(space), min(_CLUSTERED_AXES, len(space)))[0]
    scores["batch ARI"] = mixing.batch_ari(coordinates, batch.values)
    return [(batch.name, name, "", value) for name, value in scores.items()]


def separations(distances: Distances, sampling: Sampling) -> list[Measure]:
    """By each distance: how far the batches stand apart, and how close replicates."""
    batch = sampling.design.batch
    rows = [(batch.name, "silhouette", name, mixing.silhouette(each, batch.values)) for name, each in distances.items()]
    if (replicates := sampling.design.roles.replicates) is not None:
        ratios = {name: replicate_ratio(each, replicates.values, batch.values) for name, each in distances.items()}
        rows += [(replicates.name, "replicate ratio", name, ratio) for name, ratio in ratios.items()]
    return rows
