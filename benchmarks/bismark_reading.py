"""CPU time and peak memory to merge Bismark files: `python -m benchmarks.bismark_reading`."""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from q2_batchcorrect.io.bismark import read_bismark

COVERED = 0.8  # The share of the sites that each sample has.
CHROMOSOMES = 20


def write_files(folder: Path, n_sites: int, n_samples: int) -> None:
    rng = np.random.default_rng(0)
    for sample in range(n_samples):
        with open(folder / f"sample{sample}.cov", "w") as file:
            for chromosome in rng.permutation(CHROMOSOMES).tolist():
                starts = 50 * np.flatnonzero(rng.random(n_sites // CHROMOSOMES) < COVERED)
                sites = zip(starts.tolist(), rng.integers(0, 21, len(starts)).tolist(), strict=True)
                file.writelines(f"chr{chromosome}\t{at}\t{at}\t{5 * hits}\t{hits}\t{20 - hits}\n" for at, hits in sites)


def main(n_sites: int = 3_000_000, n_samples: int = 12) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as writer:  # So that its memory does not count.
            writer.submit(write_files, folder, n_sites, n_samples).result()
        start = time.process_time()
        coverage = read_bismark(folder).coverage
        print(f"{len(coverage.merged):,} sites by {n_samples} samples")
        print(f"Merging: {time.process_time() - start:.0f} s")
        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
