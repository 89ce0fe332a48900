"""What a method's own page says of the detections that it changed."""

import numpy as np

from q2_batchcorrect.data.protocols import Profile

Row = tuple[str, str, str, str, float]


def detection_changes(raw: Profile, corrected: Profile) -> tuple[str, list[Row]]:
    """Sentences for the verdict, and their metrics."""
    losses = raw.losses_to(corrected)
    before, after = (each.sample_measures()["richness"] for each in (raw, corrected))
    lost = losses["non-zeros zeroed"]
    text = (
        f"Of {before.sum():,} detections (non-zero values), {lost:,} ({lost / before.sum():.0%}) were lost, and "
        f"{losses['zeros filled']:,} zeros were filled. The median sample went from {np.median(before):,.0f} features "
        f"to {np.median(after):,.0f}."
    )
    for harm in ("features erased", "samples emptied"):
        if losses[harm]:
            text += f" {harm.capitalize()}: {losses[harm]:,}."
    rows: list[Row] = [("corrected", "", name, "", count) for name, count in losses.items()]
    rows += [("raw", "", "median richness", "", np.median(before))]
    rows += [("corrected", "", "median richness", "", np.median(after))]
    return text, rows
