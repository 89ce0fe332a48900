"""`differential` on methylation: false findings, power and intervals, and (with `array`) a whole EPIC array."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.timing import BIN, command_cost, show
from tests.inference import planted_methylation as made
from tests.studies import real_study

SEEDS = range(40)
DESIGNS = {
    "two groups": made.two_groups,
    "a number": made.number,
    "three groups": made.three_groups,
    "a confounding covariate": made.confounded,
    "paired visits": made.paired,
}
FURTHER_DESIGNS = {
    "paired, across batches": made.paired_across_batches,
    "1 to 6 visits": made.repeated,
    "6 chips of 8": made.chips,
    "6 chips of 8, with position": made.chips_and_positions,
}


def row(data, design, make):
    """`make` gives a study for a seed. With nothing planted, the false share is that of studies with any finding."""
    planted = made.mean_score(make(seed) for seed in SEEDS)
    null = made.mean_score(make(len(SEEDS) + seed, share=0) for seed in SEEDS)
    return {"data": data, "design": design, **planted, "any finding, none planted": null["false share"]}


def simulations():
    for name, design in (DESIGNS | FURTHER_DESIGNS).items():
        yield row("simulated", name, partial(made.simulated, design))
    yield row("simulated", "4 against 4", partial(made.simulated, made.four_a_group, size=1.5))
    for spread in (2, 0.5):
        unequal = partial(made.simulated, made.small_group, case_spread=spread)
        yield row("simulated", f"12 against 78, spread x {spread}", unequal)
    for name, design in (("6 chips of 8", made.chips), ("12 against 78", made.small_group)):
        yield row("simulated, messy", name, partial(made.simulated, design, messy=True))


def reads():
    def simulated(design, case_depth, seed, **planting):
        return made.as_reads(made.simulated(design, seed, size=1, **planting), seed, case_depth)

    yield row("simulated reads", "two groups", partial(simulated, made.two_groups, 1))
    yield row("simulated reads", "cases at a quarter of the depth", partial(simulated, made.two_groups, 0.25))
    yield row("simulated reads", "paired visits", partial(simulated, made.paired, 1))
    methylated, cells = real_study("bisulfite-rrbs", "methylated")
    coverage = real_study("bisulfite-rrbs", "coverage")[0]

    def real(seed, share=made.PLANTED_SHARE):
        """At planted sites, each methylated read of a case is lost with a chance of 0.4."""
        rng = np.random.default_rng(seed)
        is_case = cells.groupby("cell")["case"].transform(rng.permutation) == "SLE"
        metadata = pd.DataFrame({"batch": cells["cell"], "variable": np.where(is_case, "case", "control")})
        lost = 0.4 * (rng.random(methylated.shape[1]) < share)
        table = methylated - rng.binomial(methylated, np.outer(is_case[methylated.index], lost))
        truth = -lost * (methylated / coverage).mean().to_numpy()
        return made.Planted(table, metadata, truth[:, None], coverage)

    yield row("bisulfite-rrbs", "two groups", real)


def real_betas():
    betas, samples = real_study("meth-lusc", "beta")
    for name, design in DESIGNS.items():
        yield row("meth-lusc", name, partial(made.planted_in, betas, samples["plate"][betas.index], design))

    def on_chips(design, seed, **planting):
        """Eight tumours from each of six plates."""
        rng = np.random.default_rng(seed)
        tumours = samples[samples["tissue"] == "tumour"].groupby("plate").filter(lambda plate: len(plate) > 20)
        chosen = tumours.groupby("plate").sample(8, random_state=seed).index
        return made.plant(logit(betas.loc[chosen].to_numpy()), design(rng), rng, size=1, **planting)

    yield row("meth-lusc", "6 chips of 8", partial(on_chips, made.chips))
    yield row("meth-lusc", "6 chips of 8, with position", partial(on_chips, made.chips_and_positions))


def whole_array(folder, n_probes=865_000, n_samples=200):
    """25 chips of 8, a covariate, and 1% of the values masked."""
    rng = np.random.default_rng(0)
    metadata = made.confounded(rng, np.arange(n_samples) // 8)
    metadata.to_csv(folder / "metadata.tsv", sep="\t")
    is_case = (metadata["variable"] == "case").to_numpy()
    texts = np.array([f"\t{step / 10**6:.6f}" for step in range(10**6)] + ["\tNA"], "S9")
    with open(folder / "betas.tsv", "wb") as file:
        file.write("\t".join(["probe", *metadata.index]).encode() + b"\n")
        for first in range(0, n_probes, 5000):
            logits = rng.normal(0, 1.5, (5000, 1)) + rng.normal(0, 0.3, (5000, n_samples))
            logits[:50] += 0.5 * is_case
            steps = np.where(rng.random(logits.shape) < 0.01, -1, expit(logits) * 10**6).astype(int)
            for number, cells in enumerate(texts[steps], first):
                file.write(b"cg%08d%s\n" % (number, cells.tobytes().replace(b"\0", b"")))
    command = [BIN / "batchcorrect", "differential", folder / "betas.tsv", folder / "metadata.tsv"]
    command += ["--batch-column", "batch", "--covariates", "variable", "age"]
    seconds, megabytes = command_cost(*command, "--threads", "2", "--output-dir", folder / "out")
    yield {"probes": n_probes, "samples": n_samples, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__":
    if sys.argv[1:] == ["array"]:
        with tempfile.TemporaryDirectory() as scratch:
            show(whole_array(Path(scratch)))
    else:
        show([*simulations(), *real_betas(), *reads()])
