"""What ConQuR's tuning chose, and how the candidates scored."""

from functools import partial

from q2_batchcorrect.assess.detection_notes import detection_changes
from q2_batchcorrect.assess.feature_plots import sample_plots
from q2_batchcorrect.assess.sampling import Sampling
from q2_batchcorrect.assess.variation_remarks import NEGATIVE
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.methods.counts.tune_conqur import DISTANCES, Tuned
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report
from q2_batchcorrect.spec.count_methods import TuneOptions
from q2_batchcorrect.spec.options import ReportOptions

_ADVICE = (
    "Tuning looks at the batch effect alone, and erasing detections can lower that too. This page cannot tell whether "
    "the table is fit to use: run `evaluate` to see whether biology was kept."
)


def tuning_report(study: Study, tuned: Tuned, options: TuneOptions) -> Report:
    tables, strategies, batch = tuned.tables, tuned.strategies, study.design.batch.name
    raw, chosen = tables.iloc[0], tables[tables["chosen"]].iloc[0]
    changes = "; ".join(f"{raw[name]:.3f} to {chosen[name]:.3f} by {name}" for name in DISTANCES)
    if (chosen[list(DISTANCES)] < 0).any():
        changes += " (below zero means none)"
    rule = (
        "The score is batch R2 by Bray-Curtis distance on counts, as in the paper."
        if options.as_published
        else "The score is batch R2, given the covariates, as a share of the raw table's, averaged over three "
        "distances. A table must first be no worse than raw, and then than untuned ConQuR, by each distance."
    )
    named = tables.set_index(
        tables["table"] + (", reference " + tables["reference"]).where(tables["table"] != "raw", "")
    )
    draw = partial(
        figures.bars, panels={name: named[[name]].set_axis(["R2"], axis=1) for name in DISTANCES}, label="Batch R2"
    )
    own = strategies[strategies["reference"] == (chosen["reference"] or tables["reference"].iloc[1])]
    grid = own.pivot(index="strategy", columns="prevalence", values="score").loc[
        own["strategy"].unique(), own["prevalence"].unique()
    ]
    skipped = strategies[strategies["skipped because"] != ""]
    first: list[Part] = [
        Numbers(
            "choices",
            own.loc[own["chosen"], ["prevalence", "strategy", "score"]],
            "The best strategy at each prevalence, for this reference.",
        ),
        Plot(
            "strategies",
            partial(figures.heat, frame=grid, label="Score (lower is better)"),
            "Every strategy's score for this reference. A dot marks the best.",
        ),
        Numbers(
            "skipped",
            skipped[["reference", "prevalence", "strategy", "skipped because"]],
            "Candidates that failed.",
            10,
        ),
        Numbers("strategies", strategies, "Every candidate, for every reference.", 0),
    ]
    second: list[Part] = [
        rule,
        Plot("tables", draw, "Batch R2 of each whole table: the share of the variation that the batches explain."),
        *([NEGATIVE] if (tables[list(DISTANCES)] < 0).any(axis=None) else []),
        Numbers("tables", tables, "The tables compared."),
    ]
    rows = [
        (table, batch, "R2", name, row[name])
        for table, row in (("raw", raw), ("corrected", chosen))
        for name in DISTANCES
    ]
    before = study.profile()
    profiles = {"raw": before, "corrected": before.like(tuned.values)}
    losses, loss_rows = detection_changes(*profiles.values())
    was_corrected = bool(chosen["table"] != "raw")
    sampling = Sampling.of(study, ReportOptions(batch_column=batch, random_seed=options.random_seed))
    by_batch: list[Part] = [*sample_plots(profiles, sampling)]
    if len(sampling.rows) < len(study.sample_ids):
        by_batch.insert(0, f"A random {len(sampling.rows):,} of the samples are drawn.")
    sections = [
        Section("Samples by batch", by_batch),
        Section("Reference batch", second),
        Section("Strategy by prevalence", first),
    ]
    return Report(
        was_corrected,
        f"{tuned.notes[0]} Batch R2 went from {changes}. {losses}",
        "What did ConQuR's tuning choose?",
        tidy(rows + loss_rows),
        notes=[_ADVICE, *study.notes, *tuned.notes[1:]],
        sections=sections,
        undecided=was_corrected,
    )
