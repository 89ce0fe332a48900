"""`correct` on methylation: error to a known truth, false positives, and (with `array`) a whole EPIC array."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import q2_batchcorrect as q2
from benchmarks.timing import BIN, command_cost, show
from tests.arrays import BOTH, array_study, balanced_labels, tumours
from tests.methods.methylation.test_methods import coin_flips, t_test

_SEEDS = range(3)
_PROBES_IN_COPY = 5000


def errors():
    for chip, position in [(0, 0), (0.15, 0.08), (0.3, 0.15), (0.8, 0.3)]:
        found = [_errors(tumours(seed, chip=chip, position=position)) for seed in _SEEDS]
        yield {"chip": chip, "position": position} | {
            name: np.mean([each[name] for each in found]) for name in found[0]
        }


def _errors(study):
    table, metadata = study.table, study.metadata
    by_chip = q2.combat_met(table, metadata, "chip").table
    trained = q2.correct(table[:192], metadata, **BOTH)
    offsets = study.offsets(trained.table)
    return {
        "raw": study.error(table),
        "combat_met twice": study.error(q2.combat_met(by_chip, metadata, "position").table),
        "correct": study.error(q2.correct(table, metadata, **BOTH).table),
        "new chips of 8": study.error(q2.apply(table[192:], metadata, trained.model).table, offsets),
        "new chips of 1": study.error(q2.apply(table[192::8], metadata, trained.model).table, offsets),
    }


def false_positives():
    study = array_study(n_probes=1000)
    schemes = {"free": coin_flips(48), "balanced on chips": coin_flips(48, 8), "and positions": balanced_labels(6)}
    for name, labels in schemes.items():
        shares = []
        for case in labels:
            table = q2.correct(study.table, study.metadata.assign(coin=case), covariates=["coin"], **BOTH).table
            shares.append(np.mean(t_test(table, case) < 0.05))
        yield {"coin flip": name, "p < 0.05": np.mean(shares)}


def whole_array(folder, n_probes):
    study = array_study(25, _PROBES_IN_COPY, factors=0.15)
    rng = np.random.default_rng(0)
    study.metadata.assign(group=rng.choice(["case", "control"], 200)).to_csv(folder / "metadata.csv")
    table = study.table.mask(rng.random(study.table.shape) < 0.01)
    header, *rows = table.T.to_csv(float_format="%.6f").splitlines(keepends=True)
    with open(folder / "betas.csv", "w") as file:
        file.write(header)
        for copy in range(n_probes // _PROBES_IN_COPY):
            file.writelines(f"cg{copy:03}{row[2:]}" for row in rows)
    files = folder / "betas.csv", folder / "metadata.csv"
    design = "--batch-column", "chip", "--other-batch-columns", "position", "--covariates", "group"
    seconds, megabytes = command_cost(BIN / "batchcorrect", "correct", *files, *design, "--output-dir", folder / "out")
    model = sum(path.stat().st_size for path in (folder / "out" / "model").iterdir())
    return {"probes": n_probes, "samples": 200, "seconds": seconds, "MB": megabytes, "model, MB": model / 1e6}


if __name__ == "__main__":
    warnings.simplefilter("ignore", q2.DesignWarning)
    if sys.argv[1:] == ["array"]:
        with tempfile.TemporaryDirectory() as scratch:
            show([whole_array(Path(scratch), 865_000)])
    else:
        show(errors())
        show(false_positives())
