"""Mock communities across batches. One community should read alike in all of them."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from q2_batchcorrect.data.counts.controls import Controls
from q2_batchcorrect.data.counts.controls.libraries import NO_BATCH, Libraries
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.errors import counted, listed
from q2_batchcorrect.methods.counts.depths import FAILED_READS
from q2_batchcorrect.report import control_figures
from q2_batchcorrect.report.parts import Finding, Numbers, Part, Plot

DRIFT = 2.5  # Times the distance between the other batches' mocks.
LEAST_DRIFT = 0.1  # A Bray-Curtis distance.
_UNLIKE = 0.3  # Mocks this far apart do not agree, even if no one batch is to blame.
_FEWEST_BATCHES = 3  # To tell which one has drifted.
_FEATURES_DRAWN = 10
_DISTANCE = "distance to other batches"
_USUAL = "distance among those"


def mock_review(controls: Controls, table: Table, names: pd.Series) -> tuple[Finding, list[Part], list[str]]:
    """Also gives the batches that have drifted. Each value in the metadata is a community of its own."""
    parts: list[Part] = []
    judged = []
    failed: list[str] = []
    for number, (value, mocks) in enumerate(controls.mocks.items(), start=1):
        has_failed = mocks.reads <= (FAILED_READS * table.typical_depth if table.holds_counts else 0)
        failed += [*mocks.ids[has_failed]]
        mocks = mocks.take(np.flatnonzero(~has_failed)[np.argsort(mocks.batch[~has_failed], kind="stable")])
        if not len(mocks):
            continue
        labels = np.array([*controls.batch_labels, "no batch"], object)[mocks.batch]
        judged.append(drift_by_batch(mocks, controls.batch_labels))
        shares = _commonest(mocks, names).set_axis([f"{a}: {b}" for a, b in zip(labels, mocks.ids, strict=True)])
        draw = partial(control_figures.compositions, shares=shares)
        caption = f"How far each batch's '{value}' lies from the other batches', as median Bray-Curtis distances."
        parts += [
            Plot(f"mocks-{number}", draw, f"What each '{value}' sample holds, as it was sequenced."),
            Numbers(f"mocks-{number}", judged[-1], caption),
            Numbers(f"mock-shares-{number}", shares.rename_axis("sample"), "The shares that are drawn.", 0),
        ]
    passed, answer, drifted = _judge(pd.concat(judged) if judged else None)
    if failed:
        passed = False
        parts.append(f"Left out, with almost no reads: {listed(failed)}.")
        answer += f" {counted(len(failed), 'mock')} failed, with almost no reads: {listed(failed, 4)}."
    rule = (
        f"A batch has drifted if its mock is over {LEAST_DRIFT} (Bray-Curtis) from the other batches' mocks, and over "
        f"{DRIFT} times as far as they are from each other. That needs mocks in {_FEWEST_BATCHES} batches."
    )
    return Finding("Do the mocks agree between batches?", passed, answer, rule), parts, drifted


def drift_by_batch(mocks: Libraries, labels: tuple[str, ...]) -> pd.DataFrame:
    codes, sizes = np.unique(mocks.batch[mocks.batch != NO_BATCH], return_counts=True)
    distances = np.full(len(codes), np.nan)
    usual = np.full(len(codes), np.nan)
    if len(codes) > 1:
        seen = np.unique(mocks.shares.indices)
        profiles = np.array([mocks.take(mocks.batch == code).mean_profile()[seen] for code in codes])
        between = squareform(pdist(profiles, "braycurtis"))
        distances = _to_others(between)
        for place in range(len(codes)):
            others = np.arange(len(codes)) != place
            if len(codes) >= _FEWEST_BATCHES:
                usual[place] = np.median(_to_others(between[np.ix_(others, others)]))
    has_drifted = (distances > LEAST_DRIFT) & (distances > DRIFT * usual)
    columns = {"mocks": sizes, _DISTANCE: distances, _USUAL: usual, "remark": np.where(has_drifted, "drifted", "")}
    return pd.DataFrame(columns, pd.Index([labels[code] for code in codes], name="batch"))


def _to_others(between: np.ndarray) -> np.ndarray:
    """Each batch's median distance to the rest. The first in each sorted row is its distance to itself."""
    return np.median(np.sort(between, axis=1)[:, 1:], axis=1)


def _commonest(mocks: Libraries, names: pd.Series) -> pd.DataFrame:
    means = mocks.mean_profile()
    features = np.argsort(-means, kind="stable")[: min(_FEATURES_DRAWN, np.count_nonzero(means))]
    shares = pd.DataFrame(mocks.shares[:, features].toarray(), columns=names.iloc[features].to_numpy())
    shares.insert(len(features), "all others", (1 - shares.sum(axis=1)).clip(lower=0), allow_duplicates=True)
    return shares


def _judge(batches: pd.DataFrame | None) -> tuple[bool | None, str, list[str]]:
    if batches is None or batches[_DISTANCE].isna().all():
        return None, "No mock community was sequenced in two batches.", []
    drifted = batches[batches["remark"] != ""].sort_values(_DISTANCE, ascending=False, kind="stable")
    if len(drifted):
        names = list(drifted.index.unique())
        answer = (
            f"The mock has drifted in {listed(names, 4)}. In '{names[0]}' it is {drifted[_DISTANCE].iloc[0]:.2f} from "
            f"the other batches' mocks, which are {drifted[_USUAL].iloc[0]:.2f} apart. Check what changed there: the "
            "kit, the cycles, or the mock itself."
        )
        return False, answer, names
    farthest = batches[_DISTANCE].max()
    if batches[_USUAL].isna().all() and farthest > LEAST_DRIFT:
        return None, f"The two batches' mocks are {farthest:.2f} apart. A third would show if one has drifted.", []
    if batches[_DISTANCE].median() > _UNLIKE:
        answer = (
            f"The mocks are up to {farthest:.2f} apart, and no one batch stands out. If they are different "
            "communities, give each its own value in the metadata."
        )
        return False, answer, []
    return True, f"No batch stands out. The farthest mock is {farthest:.2f} from the other batches'.", []
