"""Methylation: speed against R, false positives, the paper's simulation, and (with `array`) a whole EPIC array."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

import q2_batchcorrect as q2
from benchmarks.timing import BIN, authors_seconds, command_cost, cpu_seconds, show
from tests.methods.methylation.test_methods import chips, coin_flips, t_test
from tests.studies import read_shared, real_study


def speed():
    table, metadata = real_study("meth-lusc", "beta")
    three = table.loc[metadata["plate"].isin(["plate1440", "plate1633", "plate1818"])].iloc[:, :400]
    met = partial(q2.combat_met, three, metadata, "plate", ["tissue"])
    (reads, cells), coverage = real_study("bisulfite-rrbs", "methylated"), real_study("bisulfite-rrbs", "coverage")[0]
    biseq = partial(q2.combat_biseq, reads.iloc[:, :300], cells, coverage.iloc[:, :300], "cell", ["case"])
    sources = {met: ("ComBat-met", "meth-lusc (3 plates)"), biseq: ("ComBat-biseq", "bisulfite-rrbs")}
    modes = {"default": {}, "mean.only": {"mean_only": True}, "shrink": {"shrink": True}}
    for call, mode in [(met, mode) for mode in modes] + [(biseq, "default"), (biseq, "mean.only")]:
        theirs = authors_seconds(*sources[call], mode)
        ours = [cpu_seconds(partial(call, **modes[mode], as_published=each, threads=1), 15) for each in (False, True)]
        yield {
            "method": sources[call][0],
            "mode": mode,
            "R / default": theirs / ours[0],
            "R / published": theirs / ours[1],
        }


def beclear_on_plates():
    """Against the R package's speed and imputed values, and how much of the tissue difference flagged probes keep."""
    table, metadata = real_study("meth-lusc", "beta")
    theirs = read_shared("reference/meth-lusc/beclear-seed1")
    tissue = metadata.loc[table.index, "tissue"]
    for published in (False, True):
        call = partial(q2.beclear, table, metadata, "plate", ["tissue"], as_published=published, threads=1)
        result = call()
        flagged = result.status["detail"].str.contains("flagged:")
        before, after = (each.loc[:, flagged].groupby(tissue).mean().diff().iloc[1] for each in (table, result.table))
        imputed = (result.table != table).to_numpy()
        yield {
            "published": published,
            "R / ours": authors_seconds("BEclear", "meth-lusc") / cpu_seconds(call, 9),
            "raised pairs": result.status["detail"].str.count(r"\(\+").sum(),
            "lowered pairs": result.status["detail"].str.count(r"\(-").sum(),
            "tissue difference kept": after @ before / (before @ before),
            "imputed, from R's": abs(result.table - theirs).to_numpy()[imputed].mean() if published else np.nan,
        }


def false_positives():
    lusc, plates = real_study("meth-lusc", "beta")
    made = q2.simulate(scenario="methylation", mean_shift=10, precision_fold=5)
    null = made.truth["group_effect"] == 0
    studies = {
        "meth-lusc": (lusc, plates.loc[lusc.index].assign(chip=plates["plate"]), None),
        "6 chips of 8": (*chips(n_probes=1000), None),
        "6 chips of 8, balanced": (*chips(n_probes=1000), 8),
        "reads, 20 samples": (made.methylated.loc[:, null], made.metadata.assign(chip=made.metadata["batch"]), None),
    }
    for name, (table, metadata, within) in studies.items():
        reads = {"coverage": made.coverage.loc[:, null]} if name.startswith("reads") else {}
        for method in [q2.combat_biseq] if reads else [q2.combat_met, q2.combat_m, q2.beclear]:
            row = {"study": name, "method": method.__name__}
            for published in (False, True):
                given = {"batch_column": "chip", "covariates": ["coin"], "as_published": published, **reads}
                runs = (
                    (method(table, metadata.assign(coin=case), **given).table, case)
                    for case in coin_flips(len(table), within)
                )
                shares = [np.mean(t_test(values / reads.get("coverage", 1), case) < 0.05) for values, case in runs]
                row["published" if published else "default"] = np.mean(shares)
            yield row


def group_p_values(betas, terms):
    """Least squares on M-values; the group is the last term."""
    values, design = logit(betas.to_numpy().clip(0.01, 0.99)), np.column_stack([np.ones(len(betas)), *terms])
    fits, spare = np.linalg.lstsq(design, values, rcond=None)[0], len(design) - design.shape[1]
    errors = np.sqrt(((values - design @ fits) ** 2).sum(axis=0) / spare * np.linalg.inv(design.T @ design)[-1, -1])
    return 2 * stats.t.sf(abs(fits[-1]) / (errors + 1e-9), spare)


def hidden_p_values(made, case):
    """Neither method is told the batch. As published, RUVm has its own test."""
    inputs = {"table": made.table.clip(0.01, 0.99), "metadata": made.metadata, "covariates": ["group"]}
    p_values = {}
    for method in ("sva", "ruv"):
        factors = q2.hidden_factors(**inputs, method=method).factors
        p_values[method] = group_p_values(made.table, [*factors.to_numpy().T, case])
    for method in ("sva", "ruv"):
        tests = q2.hidden_factors(**inputs, method=method, as_published=True).coefficients
        p_values[f"{method}, published"] = tests["p_value"].reindex(made.table.columns).to_numpy()
    return p_values


def beclear_within_groups(made):
    """As the paper ran it."""
    groups = made.table.groupby(made.metadata["group"])
    parts = [q2.beclear(part, made.metadata, "batch", as_published=True).table for _, part in groups]
    return pd.concat(parts).loc[made.table.index]


def simulation():
    for shift, fold in [(shift, fold) for shift in (0, 2, 5, 10) for fold in (1, 2, 5, 10)]:
        rates = {}
        for seed in range(10):
            made = q2.simulate(scenario="methylation", mean_shift=shift, precision_fold=fold, random_seed=seed)
            case, batch, real = (
                made.metadata["group"] == "case",
                made.metadata["batch"] == "run2",
                made.truth["group_effect"] > 0,
            )
            tests = {"none": (made.table, [case]), "batch term": (made.table, [batch, case])}
            for method in (q2.correct, q2.combat_m, q2.combat_met, q2.beclear):
                tests[method.__name__] = method(made.table, made.metadata, "batch", ["group"]).table, [case]
            tests["beclear, published"] = beclear_within_groups(made), [case]
            p_values = {name: group_p_values(*test) for name, test in tests.items()} | hidden_p_values(made, case)
            for name, p_value in p_values.items():
                called = p_value < 0.05
                rates.setdefault(name, []).append((called[real].mean(), called[~real].mean()))
        yield {"shift": shift, "fold": fold} | {
            name: "{:.2f} / {:.3f}".format(*np.median(each, axis=0)) for name, each in rates.items()
        }


def whole_array(folder, n_probes):
    table, metadata = chips(n_chips=10, size=20, n_probes=5000)
    metadata.to_csv(folder / "metadata.csv")
    header, *rows = table.T.to_csv(float_format="%.6f").splitlines(keepends=True)
    with open(folder / "betas.csv", "w") as file:
        file.write(header)
        for copy in range(n_probes // 5000):
            file.writelines(f"{copy}{row}" for row in rows)
    files, design = (folder / "betas.csv", folder / "metadata.csv"), ("--batch-column", "chip", "--covariates", "group")
    seconds, megabytes = command_cost(
        BIN / "batchcorrect", "combat-met", *files, *design, "--output-dir", folder, "--overwrite"
    )
    return {"probes": n_probes, "samples": 200, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__":
    if sys.argv[1:] == ["array"]:
        with tempfile.TemporaryDirectory() as scratch:
            show([whole_array(Path(scratch), count) for count in (85_000, 865_000)])
    else:
        for rows in (speed, beclear_on_plates, false_positives, simulation):
            show(rows())
