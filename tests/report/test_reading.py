"""What a page tells its reader: at the top, on a phone, and beside an odd number."""

import json
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from selenium.webdriver import ActionChains

import q2_batchcorrect as q2
from q2_batchcorrect.assess.evaluating.measure_remarks import with_remarks
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation import Variation
from q2_batchcorrect.assess.variation_remarks import NEGATIVE, remarks
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.interfaces import command
from q2_batchcorrect.interfaces.galaxy import runner
from q2_batchcorrect.report.parts import Finding, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.assessments import CheckOptions
from scripts.generate import ROOT
from tests.studies import small_study

DATA = ROOT / "galaxy/test-data"


def test_the_three_kinds_of_verdict_look_different(browser, tmp_path):
    colours = set()
    for number, (passed, verdict) in enumerate([(True, "Fine."), (False, "Ruined."), (False, "Cannot tell: too few.")]):
        browser.get(Report(passed, verdict, "Title", tidy([])).save(tmp_path / str(number)).as_uri())
        colours.add(browser.find_element("class name", "verdict").value_of_css_property("background-color"))
    assert len(colours) == 3


def test_findings_fit_a_phone_and_backticks_mark_code(browser, tmp_path):
    finding = Finding("Is the biology kept?", True, "Run `audit` on 'a`b`c' and '`x`'. " * 9, "A rule. " * 20)
    page = Report(True, "Fine.", "Title", tidy([]), [finding]).save(tmp_path)
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        browser.get(page.as_uri())
        answer = browser.find_element("class name", "answer")
        assert answer.text.startswith("Run audit on 'a`b`c' and '`x`'.")
        assert answer.size["width"] > 300
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_point_names_its_sample_and_the_top_names_the_file(browser, tmp_path):
    table, metadata = small_study()
    table.loc["s17"] *= 100
    table.to_csv(tmp_path / "gut <b>2024.csv")
    metadata.to_csv(tmp_path / "runs.csv")
    files = [str(tmp_path / name) for name in ("gut <b>2024.csv", "runs.csv")]
    days = {str(date.today())}
    assert command.main(["check", *files, "--batch-column", "run", "--output-dir", str(tmp_path / "out")]) == 0
    days.add(str(date.today()))
    browser.get((tmp_path / "out/report/index.html").as_uri())
    top = browser.find_element("class name", "origin").text
    assert "gut <b>2024.csv (90 samples, 40 features)" in top and "runs.csv" in top
    assert any(day in top for day in days)

    highest = """
        const points = [...document.querySelectorAll("figure:has([download='depth.png']) circle")];
        const point = points.reduce((a, b) => (a.cy.baseVal.value < b.cy.baseVal.value ? a : b));
        point.scrollIntoView({block: "center"});
        return point"""
    ActionChains(browser).move_to_element(browser.execute_script(highest)).perform()
    assert browser.execute_script("return document.querySelector('circle:hover title').textContent") == "s17 (run2)"


@pytest.mark.parametrize(("file", "datatype"), [("table.tsv", "tabular"), ("table.qza", "qza")])
def test_galaxy_names_the_dataset(tmp_path, monkeypatch, file, datatype):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "form").write_text(json.dumps({"batch_column": [2]}))
    (tmp_path / "names").write_text("table DADA2 on data 4: feature table\n")
    inputs = ["--input", "table", DATA / file, datatype, "--input", "metadata", DATA / "metadata.tsv", "tabular"]
    monkeypatch.setattr(sys, "argv", ["batchcorrect-galaxy", "check", "form", "--names", "names", *map(str, inputs)])
    assert runner.main() == 0
    assert "DADA2 on data 4: feature table (" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_tuning_says_at_the_top_what_was_lost():
    table, metadata = small_study(60, 12)
    result = q2.tune_conqur(table, metadata, "run", reference_batches=["run0"])
    lost = ((table > 0) & (result.table == 0)).to_numpy().sum()
    assert lost and f"{lost} ({lost / (table > 0).to_numpy().sum():.0%}) were lost" in result.report.verdict
    assert result.report.look == "cannot-tell"


def remarks_on(change):
    """`change` gives distances after a correction, from the points before it and their batches and groups."""
    options = CheckOptions(batch_column="run", covariates=["group"])
    sampling = Sampling.of(open_study(*small_study(), options, None), options)
    batch, group = sampling.design.batch.values, sampling.design.covariates[0].values
    points = np.column_stack([batch, 2 * group]) + np.random.default_rng(0).normal(size=(len(batch), 2))
    tables = {"raw": pdist(points), "corrected": change(points, np.c_[batch, 0 * batch], np.c_[0 * group, 2 * group])}
    distances = {table: {"Canberra": squareform(each)} for table, each in tables.items()}
    return " ".join(remarks(Variation.measure(distances, sampling, 199, 1)))


def test_an_r2_that_moves_the_wrong_way_is_explained():
    assert remarks_on(lambda points, batch, group: pdist(points)) == ""
    assert "'run' rose by Canberra" in remarks_on(lambda points, batch, group: pdist(points + batch))
    assert "'group' fell by Canberra" in remarks_on(lambda points, batch, group: pdist(points - group / 2))
    assert "R2 is a share of all" in remarks_on(lambda points, batch, group: pdist(points - batch))


def test_a_negative_r2_is_explained():
    def closer_across_batches(points, batch, group):
        return np.where(pdist(batch) > 0, 0.9, 1.0)

    assert NEGATIVE in remarks_on(closer_across_batches)


def test_a_side_measure_that_goes_the_wrong_way_is_explained_in_its_row():
    rows = [
        ("kBET", "run", 0.5, 0.36),
        ("kBET", "run", 0.1, 0.36),
        ("forest AUC", "run", 0.98, 0.96),
        ("forest AUC", "run", 0.98, 0.52),
        ("forest AUC", "group", 0.9, 0.7),
        ("forest AUC", "group", 0.9, 0.9),
    ]
    measures = pd.DataFrame(rows, columns=["measure", "variable", "raw", "corrected"])
    assert list(with_remarks(measures, ["run"])["remark"] != "") == [True, False] * 3
