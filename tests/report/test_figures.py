"""What a reader sees in the figures."""

import io
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import q2_batchcorrect as q2
from q2_batchcorrect.report import figures, fonts, hover, pictures, png
from q2_batchcorrect.report.labels import short_names
from q2_batchcorrect.report.palette import colours
from q2_batchcorrect.report.parts import Plot
from q2_batchcorrect.stats.variables import from_labels
from tests.studies import small_study


def bar_plot(*names):
    frame = pd.DataFrame({"share": np.ones(len(names))}, list(names))
    return Plot("bars", partial(figures.bars, panels={"title": frame}, label=""), "")


def pixels_of(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def test_pillow_reads_our_png():
    pixels = np.random.default_rng(0).integers(256, size=(7, 5, 4), dtype=np.uint8)
    content = png.encode(pixels, 150)
    Image.open(io.BytesIO(content)).verify()
    assert (pixels_of(content) == pixels[:, :, :3]).all()
    assert Image.open(io.BytesIO(content)).info["dpi"] == pytest.approx((150, 150), abs=0.1)


def test_no_two_batches_share_a_colour():
    assert len(set(colours(300))) == 300
    batch = from_labels("run", np.arange(14).astype(str))
    figure = Figure()
    figures.ordination(figure, {"raw": (np.ones((14, 2)), np.ones(2))}, [batch], "PCo")
    assert len({mark.get_color() for mark in figure.axes[0].get_legend().get_lines()}) == 14


@pytest.mark.parametrize("most", [10, 18, 34])
def test_names_that_differ_are_cut_to_differ(most):
    long = "sequencing-centre-of-the-north"
    names = [f"{long}-{a}-{long}-{b}-{long}" for a in range(12) for b in "xy"] + ["a b", "a  b", "a b #1"]
    assert len(set(short_names(names, most))) == len(names)
    assert short_names(["twice", "twice"], most) == ["twice", "twice"]


def test_bars_of_one_measure_have_one_scale():
    figure = Figure()
    panels = {"batch": pd.DataFrame({"raw": [0.6]}), "group": pd.DataFrame({"raw": [0.01]})}
    figures.bars(figure, panels, "R2")
    assert figure.axes[0].get_xlim() == figure.axes[1].get_xlim()
    assert figure.axes[1].texts[0].get_text().strip() == "0.01"


def test_each_name_stands_over_its_own_point():
    shades = {"red": (255, 0, 0), "lime": (0, 255, 0), "blue": (0, 0, 255)}

    def draw(figure):
        axes = figure.subplots()
        axes.scatter([1, 2, 5], [10, 1000, 30], c=list(shades))
        axes.set_yscale("log")
        hover.name_points(axes, [1, 2, 5, np.nan], [10, 1000, 30, 1], [*shades, "missing"])

    picture = pictures.draw(Plot("points", draw, ""), {})
    pixels = pixels_of(picture.shown)
    assert {spot.name: tuple(pixels[spot.y, spot.x]) for spot in picture.spots} == shades


def test_of_too_many_points_the_outermost_are_named():
    across, up = np.random.default_rng(0).normal(size=(2, 3 * hover.MOST_NAMED))

    def draw(figure):
        axes = figure.subplots(subplot_kw={"xlim": (-6, 6), "ylim": (-6, 6)})
        hover.name_points(axes, across, up, range(len(up)))

    picture = pictures.draw(Plot("points", draw, ""), {})
    assert len(picture.spots) == hover.MOST_NAMED and not picture.all_named
    assert set(np.argsort(np.hypot(across, up))[-1000:]) <= {int(spot.name) for spot in picture.spots}


def test_text_without_a_font_goes_to_the_browser_and_is_numbered_in_files(monkeypatch):
    monkeypatch.setattr(fonts.font_manager.fontManager, "ttflist", list(_bundled_fonts()))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")  # matplotlib warns of each box that it draws.
        picture = pictures.draw(bar_plot("病例", "对照 2", "Zürich"), {})
    assert [each.text for each in picture.letterings] == ["病例", "对照 2"]
    assert picture.stand_ins == {"病例": "[1]", "对照": "[2]"}
    assert picture.png == pictures.draw(bar_plot("[1]", "[2] 2", "Zürich"), {}).png


def _bundled_fonts():
    fonts.plain_family()
    return (each for each in fonts.font_manager.fontManager.ttflist if each.name.startswith("DejaVu"))


def test_an_installed_font_draws_what_the_usual_one_lacks():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        picture = pictures.draw(bar_plot("run \u24b6"), {})  # A circled A, which matplotlib's STIX has.
    assert not picture.stand_ins and not picture.letterings


def test_a_batch_for_each_sample_draws_without_warnings(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        warnings.simplefilter("ignore", q2.DesignWarning)
        page = q2.check(*small_study(12, 30, 12), "run", ["group"]).save(tmp_path)
    assert (page.parent / "ordination-bray-curtis.pdf").exists()
