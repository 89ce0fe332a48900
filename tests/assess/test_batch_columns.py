"""Reports measure every batch column."""

import numpy as np
import pytest

import q2_batchcorrect as q2
from tests.studies import small_study


def adjusted(report, variable, metric):
    rows = report.metrics.query("table == 'raw' and distance == 'Aitchison' and variable == @variable")
    return rows.set_index("metric")["value"][f"adjusted {metric}"]


def test_a_crossed_column_is_measured_given_the_first():
    table, metadata = small_study()
    follows_run = (metadata["run"] == "run0") ^ (np.arange(90) % 10 == 0)
    metadata["tube"] = np.where(follows_run, "edta", "pax")
    assert adjusted(q2.check(table, metadata, "tube"), "tube", "p") <= 0.01
    report = q2.check(table, metadata, "run", other_batch_columns=["tube"])
    assert adjusted(report, "run", "p") <= 0.01 < adjusted(report, "tube", "p")


def test_nested_columns_divide_the_effect_between_them():
    table, metadata = small_study(n_batches=6)
    metadata["site"] = np.where(metadata["run"] < "run3", "north", "south")
    whole = adjusted(q2.check(table, metadata, "run"), "run", "R2")
    report = q2.check(table, metadata, "run", other_batch_columns=["site"])
    assert adjusted(report, "run", "R2") + adjusted(report, "site", "R2") == pytest.approx(whole)
