"""Why a measure that no verdict rests on may seem to contradict it, said in the measure's own row."""

from collections.abc import Collection

import pandas as pd

from q2_batchcorrect.assess.nouns import FEATURES, Nouns

_MIXING = ("kBET", "iLISI", "batch ASW", "batch ARI")
_VISIBLE_FALL = 0.02  # In a mixing score or an AUC.
_TELLING_AUC = 0.7
_MANY_LEFT = 0.25  # Of the features that were associated with the batch.


def with_remarks(measures: pd.DataFrame, batch_columns: Collection[str], nouns: Nouns = FEATURES) -> pd.DataFrame:
    """`measures` has the columns measure, variable, raw and corrected."""
    remarks = [
        _on_batch(row.measure, row.raw, row.corrected, nouns)
        if row.variable in batch_columns
        else _on_biology(row.measure, row.raw, row.corrected)
        for row in measures.itertuples()
    ]
    return measures.assign(remark=remarks) if any(remarks) else measures


def _on_batch(measure: str, raw: float, corrected: float, nouns: Nouns) -> str:
    if measure in _MIXING and corrected < raw - _VISIBLE_FALL:
        return "Less mixed than before. Batches that hold different groups should not mix, and noise mixes best."
    if measure == "forest AUC" and corrected > _TELLING_AUC:
        return (
            f"A forest can still tell the batches apart: it needs only {nouns.giveaways}. To test a classifier, hold "
            "out whole batches."
        )
    if measure == "features associated" and corrected > _MANY_LEFT * raw > 0:
        return (
            f"Many {nouns.features} still differ. The test also sees {nouns.faint_effects}. Keep the batch in any "
            f"per-{nouns.feature} model."
        )
    return ""


def _on_biology(measure: str, raw: float, corrected: float) -> str:
    if measure == "forest AUC" and corrected < raw - _VISIBLE_FALL:
        return "Harder to predict than before. Either biology was lost, or the batches were giving the answer away."
    if measure == "forest AUC" and corrected > raw + _VISIBLE_FALL:
        return "Easier to predict. A method that saw these labels can write them in: run `audit` before trusting it."
    return ""
