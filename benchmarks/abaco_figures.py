"""ABaCo. `peer` races PyPI's `abaco`, which must be installed; `large` does so at 10,000 x 5,000, best on a GPU."""

import contextlib
import io
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import torch

import q2_batchcorrect as q2
from benchmarks.timing import large_study, once, show
from tests.methods.counts.test_abaco import RIVALS, mixing_scores
from tests.studies import DESIGNS, bray_curtis_between, real_study


def package(table, metadata, batch_column, covariates, device="cpu", length=1.0):
    from abaco.ABaCo import metaABaCo

    labels = metadata.loc[table.index, [batch_column, covariates[0]]].astype("category")
    frame = labels.join(table.astype(float)).reset_index(drop=True)
    epochs, sizes = [round(count * length) for count in (1000, 2000, 2000)], labels.nunique()
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        design = sizes.iloc[1], covariates[0], sizes.iloc[0], batch_column, table.shape[1]
        model = metaABaCo(frame, *design, torch.device(device), epochs=epochs)
        model.fit()
        model.correct()


def race():
    torch.set_num_threads(1)
    for name in RIVALS:
        study, given = real_study(name), {**DESIGNS[name], "threads": 1, "device": "cpu"}
        q2.abaco(*study, **given, training_length=0.05)
        ours, results = partial(q2.abaco, *study, **given), []
        published = once(lambda ours=ours, results=results: results.append(ours(as_published=True)), time.process_time)
        default, theirs = (once(call, time.process_time) for call in (ours, partial(package, *study, **DESIGNS[name])))
        scores = dict(
            zip(("kBET", "iLISI"), mixing_scores(results[0].table, study[1][given["batch_column"]]), strict=True)
        )
        row = {"study": name, "package": theirs, "default": default, "published": published}
        show([row | {"package / default": theirs / default, "package / published": theirs / published} | scores])


def large():
    table, metadata = large_study(10_000, 5_000, 0.9)
    frame, device = table.to_dataframe(dense=True).T, "cuda" if torch.cuda.is_available() else "cpu"
    ours = partial(q2.abaco, table, metadata, "batch", ["group"], device=device)
    ours(training_length=0.05)
    show([{"device": device, "default": once(ours), "published": once(partial(ours, as_published=True))}])
    show(
        [
            {
                "package, a fiftieth of its epochs": once(
                    partial(package, frame, metadata, "batch", ["group"], device, 0.02)
                )
            }
        ]
    )


def variants():
    """Against the simulation's batch-free table. Its cells are a fresh draw, so groups' mean profiles are compared."""
    rows = []
    for seed in range(10):
        made = q2.simulate(random_seed=seed)

        def profiles(table, made=made):
            return table.div(table.sum(axis=1), axis=0).groupby([made.metadata["batch"], made.metadata["group"]]).mean()

        def measure(table, made=made):
            found, truth = profiles(table), profiles(made.batch_free_table)
            gap = bray_curtis_between(found.loc["run1"], found.loc["run2"])
            return {
                "batch gap": gap,
                "error": bray_curtis_between(found, truth),
                "kBET": mixing_scores(table, made.metadata["batch"])[0],
            }

        rows += [{"table": "raw", **measure(made.table)}, {"table": "truth", **measure(made.batch_free_table)}]
        for prior, likelihood in [("vamp", "zinb"), ("vamp", "nb"), ("gaussians", "zinb"), ("normal", "zinb")]:
            result = q2.abaco(
                made.table,
                made.metadata,
                "batch",
                ["group"],
                prior=prior,
                likelihood=likelihood,
                random_seed=seed,
                threads=1,
            )
            rows.append({"table": f"{prior}, {likelihood}", **measure(result.table)})
    show(
        pd.DataFrame(rows)
        .groupby("table", sort=False)
        .agg(lambda each: f"{each.mean():.2f} ± {np.std(each):.2f}")
        .reset_index()
    )


def default_scores():
    for name, rivals in RIVALS.items():
        table, metadata = real_study(name)
        scores = mixing_scores(
            q2.abaco(table, metadata, **DESIGNS[name]).table, metadata[DESIGNS[name]["batch_column"]]
        )
        yield {"study": name, "kBET": scores[0], "iLISI": scores[1], "best rival": rivals}


if __name__ == "__main__":
    if sys.argv[1:]:
        {"peer": race, "large": large}[sys.argv[1]]()
    else:
        show(default_scores())
        variants()
