"""A study on Illumina's methylation arrays: chips of eight positions, from two plates."""

import numpy as np
import pandas as pd
from scipy.special import expit

from q2_batchcorrect.simulation.simulated import Simulated

_POSITIONS = 8
_FIRST_CHIP = 204_500_120_001
# Effects are on the scale of natural logits. Those of plates, chips and positions are standard deviations.
_GROUP_EFFECT = 0.6
_PLATE_EFFECT = 0.2
_CHIP_EFFECT = 0.25
_POSITION_EFFECT = 0.3  # From the first position to the last.
_NOISE = 0.25
_AFFECTED = 0.05  # The share of probes that differ by group.
_MISSING = 0.002
_LEVELS = (-2.5, 0, 2)  # Unmethylated, partly methylated and methylated probes,
_LEVEL_SHARES = (0.35, 0.2, 0.45)  # their shares,
_LEVEL_SPREAD = 0.5  # and their spread.
_DECIMALS = 6


def simulate_array(n_samples: int, n_features: int, seed: int) -> Simulated:
    """Cases and controls are dealt to the chips at random. The truth's batch effect is a standard deviation."""
    rng = np.random.default_rng(seed)
    chip, position = np.divmod(np.arange(n_samples), _POSITIONS)
    plate = (chip > chip.max() / 2).astype(int)
    case = rng.permutation(n_samples) % 2

    baseline = rng.normal(rng.choice(_LEVELS, n_features, p=_LEVEL_SHARES), _LEVEL_SPREAD)
    is_affected = rng.permutation(n_features) < _AFFECTED * n_features
    by_group = np.where(is_affected, _GROUP_EFFECT * rng.choice([-1, 1], n_features), 0)
    batch_free = baseline + np.outer(case, by_group) + rng.normal(0, _NOISE, (n_samples, n_features))
    by_plate = rng.normal(0, _PLATE_EFFECT, (2, n_features))[plate]
    by_chip = rng.normal(0, _CHIP_EFFECT, (chip.max() + 1, n_features))[chip]
    by_position = np.outer(position / (_POSITIONS - 1), rng.normal(0, _POSITION_EFFECT, n_features))
    technical = by_plate + by_chip + by_position
    technical -= technical.mean(axis=0)
    missing = rng.random(batch_free.shape) < _MISSING

    sheet = _sample_sheet(plate, chip, position, case)
    samples = pd.Index(sheet["Sentrix_ID"] + "_" + sheet["Sentrix_Position"], name="sample-id")
    probes = pd.Index([f"cg{number:08}" for number in range(1, n_features + 1)], name="feature-id")
    names = {"Sentrix_ID": "batch", "Sample_Group": "group", "Sentrix_Position": "position", "Sample_Plate": "plate"}

    def betas(logits: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(expit(logits).round(_DECIMALS), samples, probes).mask(missing)

    return Simulated(
        table=betas(batch_free + technical),
        metadata=sheet[list(names)].rename(columns=names).set_axis(samples, axis=0),
        truth=pd.DataFrame({"group_effect": by_group, "batch_effect": technical.std(axis=0)}, probes),
        batch_free_table=betas(batch_free),
        sample_sheet=sheet,
    )


def _sample_sheet(plate: np.ndarray, chip: np.ndarray, position: np.ndarray, case: np.ndarray) -> pd.DataFrame:
    columns = {
        "Sample_Name": [f"person{number}" for number in range(1, len(case) + 1)],
        "Sample_Plate": [f"plate{number + 1}" for number in plate],
        "Sample_Group": np.where(case, "case", "control"),
        "Pool_ID": "",
        "Sentrix_ID": [str(_FIRST_CHIP + number) for number in chip.tolist()],
        "Sentrix_Position": [f"R{number + 1:02}C01" for number in position],
    }
    return pd.DataFrame(columns)
