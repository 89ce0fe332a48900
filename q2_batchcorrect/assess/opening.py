"""The profile of whichever kind of table a study holds."""

from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from q2_batchcorrect import limits
from q2_batchcorrect.assess.beta_profile import BetaProfile
from q2_batchcorrect.assess.profile import CountProfile
from q2_batchcorrect.distance_study import DistanceStudy
from q2_batchcorrect.errors import InputError, listed
from q2_batchcorrect.methylation.study import MethylationStudy, as_source
from q2_batchcorrect.opening import open_for
from q2_batchcorrect.options import CorrectDistancesOptions
from q2_batchcorrect.study import Study
from q2_batchcorrect.table import Table, require_same_ids

Profile: TypeAlias = Any  # A CountProfile or a BetaProfile, which have the same methods.


def profile_of(study: Study, options: Any = None, phylogeny: Any = None) -> tuple[Study, Profile]:
    """Also the study, with a note if the profile holds only some of its probes."""
    if not isinstance(study, MethylationStudy):
        return study, CountProfile.of(study.table, getattr(options, "distances_on", "") == "counts", phylogeny)
    drawn, count = len(study.table.drawn), study.table.n_probes
    notes = [f"This report uses a random {drawn:,} of the {count:,} probes."] * (drawn < count)
    return replace(study, notes=(*study.notes, *notes)), BetaProfile(study.table.drawn, study.table.scale)


def matching_values(study: Study, corrected: Any) -> Any:
    """A corrected table's values for the study's samples and features."""
    if not isinstance(study, MethylationStudy):
        table = Table.from_user(corrected)
        require_same_ids(study.table.whole or study.table, table)
        return table.take(table.sample_ids.get_indexer(study.table.sample_ids)).values
    raw, source = study.table, as_source(corrected).oriented(study.table.sample_ids)
    ids = pd.Index(source.sample_ids)
    differing = ids.symmetric_difference(raw.source.sample_ids)
    if len(differing) or ids.has_duplicates:
        raise InputError(
            f"The two tables' samples differ: {listed([*differing, *ids[ids.duplicated()]])}. Filter both alike."
        )
    after = replace(raw, source=source, columns=ids.get_indexer(raw.sample_ids))
    require_same_ids(raw, after)
    if after.n_probes != raw.n_probes:
        raise InputError(
            f"The table has {raw.n_probes:,} probes and the corrected one {after.n_probes:,}. Filter both alike."
        )
    return after.drawn.values


def open_distances(given: Any, metadata: Any, phylogeny: Any, options: CorrectDistancesOptions) -> DistanceStudy:
    """With a metric, `given` is a table. Its excluded samples may have no reads, so they get no distances."""
    if (phylogeny is not None) != (options.metric or "").endswith("UniFrac"):
        raise InputError("A UniFrac metric needs a phylogeny, and no other does. Give both, or neither.")
    if options.metric is None:
        return DistanceStudy.read(given, metadata, options)
    study = open_for("correct", given, metadata, options)
    limits.check("samples in a distance matrix", len(study.sample_ids))
    names = [options.metric] if phylogeny is None else []
    matrix = CountProfile.of(study.table, tree=phylogeny).distances(names)[options.metric]
    rows, labels = study.table.source_order()
    frame = pd.DataFrame(matrix[np.ix_(rows, rows)], labels, labels)
    return DistanceStudy(frame, frame.to_numpy(), np.argsort(rows), study.metadata, study.design, study.notes)
