"""Corrections of methylation. Each has `prepare(study, options) -> Corrector`."""
