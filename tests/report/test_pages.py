"""Open each report in a real browser."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import q2_batchcorrect as q2
from tests.studies import small_study

BATCH, GROUP = "<script>alert(1)</script> run", '"$x$" group'
DESIGN = {"batch_column": BATCH, "covariates": [GROUP]}


def hostile_study():
    """Thirty batches, long names, and text that a page, a plot or a spreadsheet might act on."""
    table, metadata = small_study(240, 20, n_batches=30)
    runs = {"run0": "=HYPERLINK(1)", "run1": r"$\broken{$", "run2": "_<img src=x onerror=alert(1)>"}
    names = [runs.get(run, f"sequencing-centre-north-flowcell-{run}") for run in metadata["run"]]
    groups = np.where(metadata["group"] == "case", "it's <b>ill</b>", "$x^2$")
    return table.rename(columns={"f0": "=1+1"}), pd.DataFrame({BATCH: names, GROUP: groups}, metadata.index)


REPORTS = {
    "check": lambda table, metadata: q2.check(table, metadata, **DESIGN),
    "evaluate": lambda table, metadata: q2.evaluate(
        table,
        q2.conqur(table, metadata, **DESIGN).table,
        metadata,
        **DESIGN,
        taxonomy=pd.Series("k__Bacteria; g__<i>$Genus$; s__", table.columns),
    ),
    "correct": lambda table, metadata: q2.correct(table, metadata, **DESIGN).report,
    "validate": lambda table, metadata: q2.validate(table[np.arange(240) % 30 < 3], metadata, **DESIGN),
    "tuning": lambda table, metadata: (
        q2.tune_conqur(table, metadata, **DESIGN, reference_batches=["=HYPERLINK(1)"]).report
    ),
    "methylation": lambda table, metadata: q2.evaluate(*[(table + 1) / (table + 99)] * 2, metadata, **DESIGN),
    "abaco": lambda table, metadata: q2.abaco(table, metadata, **DESIGN, training_length=0.1).report,
    "compare": lambda table, metadata: q2.compare(
        table, metadata, **DESIGN, methods=["correct", "limma", "combat_m"], shuffles=2
    ),
    "audit": lambda table, metadata: q2.audit(table, metadata, **DESIGN, shuffles=2),
}


@pytest.mark.parametrize("name", REPORTS)
def test_page_is_whole_offline_and_inert(browser, tmp_path, name):
    report = REPORTS[name](*hostile_study())
    page = report.save(tmp_path / "report")
    browser.get_log("performance")
    browser.get(page.as_uri())

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {url for url in requests if not url.startswith("data:")} == {page.as_uri()}
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert widths and all(widths)
    assert browser.execute_script("return document.querySelectorAll('script, b, i').length") == 0
    assert browser.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")
    text = browser.execute_script("return document.body.innerText")
    assert report.verdict.replace("`", "") in text and BATCH in text
    assert "`" not in text

    links = browser.execute_script("return [...document.querySelectorAll('a[download]')].map(a => a.download)")
    assert set(links) | {"index.html"} == {path.name for path in page.parent.glob("[!.]*")}
    assert {link.rpartition(".")[2] for link in links} == {"tsv", "png", "pdf"}
    for path in page.parent.glob("*.tsv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines(), delimiter="\t") for cell in row]
        assert not any(cell.startswith("=") for cell in cells), path.name


def test_saving_twice_needs_permission(study, tmp_path):
    report = q2.audit(*study, "run", shuffles=1)
    report.save(tmp_path)
    with pytest.raises(q2.InputError, match="already holds"):
        report.save(tmp_path)
    assert report.save(tmp_path, overwrite=True).exists()
