"""ABaCo's training curves and latent space."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from q2_batchcorrect.assess.detection_notes import detection_changes
from q2_batchcorrect.data.protocols import Study
from q2_batchcorrect.methods.counts.abaco import Trained
from q2_batchcorrect.report import figures
from q2_batchcorrect.report.parts import Numbers, Part, Plot, Section, tidy
from q2_batchcorrect.report.report import Report

_LATENT_CAPTION = "Its two main axes. The groups are trained to separate here, so that is no evidence that they differ."


def latent_ordination(latent: np.ndarray, sample_ids: pd.Index) -> Any:
    """Turned to its principal axes, which keeps every distance."""
    import skbio

    centred = latent - latent.mean(axis=0)
    variances, directions = (each[..., ::-1] for each in np.linalg.eigh(centred.T @ centred / len(centred)))
    variances = pd.Series(variances.clip(0), [f"Axis {number}" for number in range(1, len(variances) + 1)])
    points = pd.DataFrame(centred @ directions, sample_ids, variances.index)
    return skbio.OrdinationResults(
        "ABaCo", "ABaCo latent space", variances, points, proportion_explained=variances / variances.sum()
    )


def training_report(study: Study, trained: Trained, latent: Any) -> Report:
    losses, design = trained.losses, study.design
    curves = {
        name.capitalize(): losses.pivot(columns="phase", values=name).add_prefix("phase ")
        for name in ("reconstruction", "prior", "discriminator")
        if name in losses
    }
    shares = design.batch.sizes / design.batch.sizes.sum()
    first, last = losses["reconstruction"].iloc[[0, -1]]
    caption = (
        "Reconstruction should fall and flatten. A discriminator that cannot tell the batches apart has a loss of "
        f"{-(shares * np.log(shares)).sum():.2f}, or less where the groups follow the batches."
    )
    panels = {"latent space": (latent.samples.to_numpy()[:, :2], latent.proportion_explained.to_numpy())}
    variables = [design.batch, *design.covariates[:1]]
    scatter = partial(figures.ordination, panels=panels, variables=variables, axis="Axis", sample_ids=study.sample_ids)
    parts: list[Part] = [
        Plot("losses", partial(figures.lines, panels=curves, across="Step", up="Loss", shared=False), caption),
        Numbers("losses", losses, "Every step's losses.", 0),
    ]
    raw = study.profile()
    detections, rows = detection_changes(raw, raw.like(trained.values))
    final = losses.ffill().iloc[-1].drop("phase")
    learned = bool(last < first)
    return Report(
        learned,
        f"Training took the reconstruction loss from {first:,.0f} to {last:,.0f}. {detections}",
        "How did ABaCo train?",
        tidy([("corrected", "", f"{name} loss", "", value) for name, value in final.items()] + rows),
        notes=["This page cannot tell whether the correction worked: run `evaluate`.", *study.notes, *trained.notes],
        sections=[Section("Training", parts), Section("Latent space", [Plot("latent", scatter, _LATENT_CAPTION)])],
        undecided=learned,
    )
