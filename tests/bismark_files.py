"""Simulated reads, written as Bismark writes them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

import q2_batchcorrect as q2

ENDING = "_R1_val_1_bismark_bt2_pe.deduplicated.bismark.cov.gz"


def write_bismark(folder: Path, n_samples: int = 24, n_sites: int = 60) -> tuple[pd.DataFrame, ...]:
    """Each file lacks some sites, and has its own order of chromosomes. Returns reads, coverage and metadata."""
    study = q2.simulate(scenario="methylation", n_samples=n_samples, n_features=n_sites, mean_shift=15)
    rng = np.random.default_rng(1)
    chromosomes = np.repeat(["chr2", "chr10", "chrX"], n_sites // 3)
    positions = 95 + np.arange(n_sites) % (n_sites // 3)
    names = [f"{chromosome}:{position}" for chromosome, position in zip(chromosomes, positions, strict=True)]
    lacking = rng.random(study.coverage.shape) < 0.1
    methylated, coverage = (
        each.mask(lacking, 0).set_axis(names, axis=1) for each in (study.methylated, study.coverage)
    )
    folder.mkdir()
    for sample in coverage.index:
        lines = []
        for chromosome in rng.permutation(np.unique(chromosomes)):
            for site in np.flatnonzero((chromosomes == chromosome) & (coverage.loc[sample] > 0)):
                hits, reads, start = methylated.loc[sample].iloc[site], coverage.loc[sample].iloc[site], positions[site]
                lines.append(f"{chromosome}\t{start}\t{start}\t{100 * hits / reads:.15g}\t{hits}\t{reads - hits}\n")
        (folder / f"{sample}{ENDING}").write_bytes(gzip.compress("".join(lines).encode()))
    (folder / "sample01_splitting_report.txt").write_text("Bismark leaves other files here.\n")
    return methylated, coverage, study.metadata
