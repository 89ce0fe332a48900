"""Write docs/choosing.md: every count method on the five studies, as `compare` scores it."""

from pathlib import Path

import pandas as pd

import q2_batchcorrect as q2
from q2_batchcorrect.spec.methods import JUDGED, METHODS
from q2_batchcorrect.spec.ports import ABUNDANCES, COUNTS
from tests.studies import DESIGNS, real_study

COUNT_METHODS = [name for name in JUDGED if METHODS[name].takes in (COUNTS, ABUNDANCES)]
PAGE = Path(__file__).parents[1] / "docs/choosing.md"
MARK = "<!-- The rest is written by benchmarks/side_by_side.py. -->"
TITLES = {
    "batch removed": "The share of the batch R2 above chance, by the worst of three distances. The aim is 0.95.",
    "biology kept": "The biology's R2, after over before. Under 0.9 is a loss.",
    "distances kept": "Spearman's correlation of the distances within batches. 1 is untouched.",
    "shuffled-label AUC": "How well a forest reads a shuffled label. 0.5 is no leak.",
    "seconds": "Warm, on one thread.",
}


def markdown(frame):
    rows = [["", *frame.columns], ["---"] * (frame.shape[1] + 1)]
    rows += [[f"`{name}`", *(f"{value:.2f}" for value in row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    reports = {
        name: q2.compare(*real_study(name), **design, methods=COUNT_METHODS, threads=1)
        for name, design in DESIGNS.items()
    }
    metrics = pd.concat([report.metrics.assign(study=name) for name, report in reports.items()])
    parts = [
        "### What `compare` recommends",
        "\n".join(f"- {name}: {report.verdict.partition(':')[0]}." for name, report in reports.items()),
    ]
    for measure, title in TITLES.items():
        frame = metrics[metrics["metric"] == measure].pivot(index="table", columns="study", values="value")
        parts += [
            f"### {measure[0].upper()}{measure[1:]}",
            title,
            markdown(frame.loc[list(COUNT_METHODS), list(DESIGNS)]),
        ]
    PAGE.write_text("\n\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *parts]) + "\n")
