"""Click every download in a real browser: from a lone page, from a .qzv and from a notebook's frame."""

import gzip
import shutil
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import qiime2
from qiime2.sdk import PluginManager

import q2_batchcorrect as q2
from q2_batchcorrect.report import downloads, figures
from q2_batchcorrect.report.parts import Numbers, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from tests.studies import small_study


def files_beside(page):
    return {path.name: path.read_bytes() for path in page.parent.glob("[!.]*") if path != page}


def alone(page, folder):
    folder.mkdir()
    return (folder / shutil.copy(page, folder)).as_uri()


def report_of(*parts):
    return Report(True, "Fine.", "A title", tidy([]), sections=[Section("Parts", parts)])


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_lone_page_gives_every_file(browser, download_all, tmp_path):
    page = q2.check(*small_study(), "run", ["group"]).save(tmp_path / "report")
    browser.get(alone(page, tmp_path / "mailed"))
    assert download_all() == files_beside(page)


def test_a_visualization_gives_every_file_in_a_viewers_frame(browser, download_all, tmp_path):
    table, metadata = small_study()
    artifact = qiime2.Artifact.import_data("FeatureTable[Frequency]", table)
    correct = PluginManager().plugins["batchcorrect"].actions["correct"]
    saved = correct(artifact, qiime2.Metadata(metadata), "run").visualization.save(str(tmp_path / "report.qzv"))
    zipfile.ZipFile(saved).extractall(tmp_path / "site")
    [page] = tmp_path.glob("site/*/data/index.html")
    frame = f'<iframe src="{page.relative_to(tmp_path / "site")}" width="1100" height="700"></iframe>'
    (tmp_path / "site/viewer.html").write_text(f'<link rel="icon" href="data:,">{frame}')
    with served(tmp_path / "site") as address:
        browser.get(f"{address}/viewer.html")
        browser.switch_to.frame(0)
        assert str(artifact.uuid) in browser.find_element("class name", "origin").text
        assert download_all() == files_beside(page)


def test_a_notebook_shows_the_page_in_a_frame_that_keeps_its_style_in(browser, download_all, tmp_path):
    frame = pd.DataFrame({"share": [0.5]}, ['"></iframe><b>'])
    draw = partial(figures.bars, panels={"a": frame}, label="")
    report = report_of(Plot("bars", draw, "Bars."), Numbers("shares", frame.rename_axis("name"), "Shares."))
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    browser.get((tmp_path / "notebook.html").as_uri())
    assert browser.execute_script("return [document.styleSheets.length, document.body.children.length]") == [0, 1]
    browser.switch_to.frame(0)
    browser.find_element("link text", "Parts").click()
    assert frame.index[0] in browser.find_element("tag name", "body").text
    assert set(download_all()) == {"bars.png", "bars.pdf", "shares.tsv", "metrics.tsv"}


def test_large_tables_are_gzipped_and_the_largest_are_cut_with_a_word(browser, download_all, tmp_path):
    ids = pd.Index([f"cg{number:08}" for number in range(200_000)], name="feature-id")
    frame = pd.DataFrame({"q": np.random.default_rng(0).random(len(ids))}, ids)
    page = report_of(Numbers("large", frame[:150_000], "", 3), Numbers("largest", frame, "", 3)).save(tmp_path / "out")
    files = files_beside(page)
    assert page.stat().st_size < 0.3 * sum(map(len, files.values()))
    with served(page.parent) as address:
        browser.get(address)
        assert "too large for this page" in browser.find_element("tag name", "body").text
        saved = download_all()
    assert gzip.decompress(saved["large.tsv.gz"]) == files["large.tsv"]
    first_rows = gzip.decompress(saved["largest-first-rows.tsv.gz"]).splitlines()
    assert first_rows == files["largest.tsv"].splitlines()[: 1 + downloads.FIRST_ROWS]
    assert saved["largest.tsv"] == files["largest.tsv"]
