"""Rewrite a section of docs/figures.md: the quick count methods on the five studies, as `compare` scores them."""

from pathlib import Path

import pandas as pd

import q2_batchcorrect as q2
from q2_batchcorrect.spec.methods import usual_methods
from q2_batchcorrect.spec.ports import COUNTS
from tests.studies import DESIGNS, real_study

PAGE = Path(__file__).parents[1] / "docs/figures.md"
START = "<!-- benchmarks/side_by_side.py writes from here. -->"
END = "<!-- benchmarks/side_by_side.py writes up to here. -->"
TITLES = {
    "error left": "The distance to a known truth, as a share of the uncorrected table's. Over 1 is worse than nothing.",
    "detections invented": "Zeros that were filled, as a share of the raw table's detections.",
    "detections lost": "Detections that were zeroed, as a share of the same.",
    "strong effects kept": "The share of a planted sixfold effect that survives. 1 is all.",
    "distances kept": "Spearman's correlation of the distances within batches. 1 is untouched.",
}


def markdown(frame):
    rows = [["", *frame.columns], ["---"] * (frame.shape[1] + 1)]
    rows += [[f"`{name}`", *(f"{value:.2f}" for value in row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def recommendation(verdict):
    ties = [sentence for sentence in verdict.split(". ") if sentence.startswith("It ties")]
    return ". ".join([verdict.partition(":")[0], *ties]).rstrip(".") + "."


if __name__ == "__main__":
    reports = {name: q2.compare(*real_study(name), **design, threads=1) for name, design in DESIGNS.items()}
    metrics = pd.concat([report.metrics.assign(study=name) for name, report in reports.items()])
    parts = [
        "### What `compare` recommends",
        "\n".join(f"- {name}: {recommendation(report.verdict)}" for name, report in reports.items()),
    ]
    for measure, title in TITLES.items():
        frame = metrics[metrics["metric"] == measure].pivot(index="table", columns="study", values="value")
        frame = frame.loc[usual_methods(COUNTS), list(DESIGNS)]
        parts += [f"### {measure.capitalize()}", title]
        if measure.startswith("detections"):
            parts[-1] += " Methods that are not listed have none."
            frame = frame[frame.any(axis=1)]
        parts.append(markdown(frame))
    page = PAGE.read_text()
    before = page[: page.index(START)]
    after = page[page.index(END) :]
    PAGE.write_text("\n\n".join([before + START, *parts, after]))
