import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

from q2_batchcorrect import simulate
from q2_batchcorrect.parallel import processes
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.painter import draw_all, drawing_aside
from q2_batchcorrect.report.parts import Plot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

RUN = """
import sys
from q2_batchcorrect.interfaces.command import main
assert main(sys.argv[1:]) == 0
print("matplotlib.figure" in sys.modules)
"""


def bar_plot(label):
    return Plot("bars", partial(figures.bars, panels={"": pd.DataFrame({"R2": [0.5]}, [label])}, label=""), "")


@pytest.mark.parametrize("scenario", ["zinb", "methylation"])
def test_a_command_draws_aside_the_pictures_that_it_would_draw_itself(scenario, tmp_path):
    made = simulate(scenario=scenario, n_samples=40, n_features=60)
    made.table.T.to_csv(tmp_path / "table.csv")
    made.metadata.to_csv(tmp_path / "metadata.csv")
    pictures = {}
    for threads in ("1", "2"):
        options = "--batch-column", "batch", "--covariates", "group", "--threads", threads, "--output-dir", threads
        command = sys.executable, "-c", RUN, "correct", "table.csv", "metadata.csv", *options
        drew_itself = subprocess.check_output(command, cwd=tmp_path, text=True).split()[-1]
        assert drew_itself == str(threads == "1")
        pictures[threads] = {path.name: path.read_bytes() for path in (tmp_path / threads).glob("report/*.png")}
    assert len(pictures["1"]) > 4 and pictures["1"] == pictures["2"]


def test_what_cannot_be_drawn_aside_is_drawn_here(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 1)
    plot = bar_plot("run 1")
    unsendable = Plot("bars", lambda figure: plot.draw(figure), "")
    broken = Plot("bars", partial(figures.bars, panels={"": None}, label=""), "")
    with drawing_aside(2):
        assert draw_all([unsendable])[0].png == draw_all([plot])[0].png
        with pytest.raises(TypeError):
            draw_all([broken])


def test_a_label_that_no_font_draws_has_one_stand_in_throughout(monkeypatch):
    monkeypatch.setattr(processes.threading, "active_count", lambda: 1)
    labels = "\U0010fffa", "\U0010fffb", "\U0010fffa"
    with drawing_aside(2):
        pictures = draw_all([bar_plot(label) for label in labels])
    assert [[*each.stand_ins.values()] for each in pictures] == [["[1]"], ["[2]"], ["[1]"]]
