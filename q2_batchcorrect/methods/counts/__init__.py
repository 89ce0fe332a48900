"""Corrections of abundances. Each has `correct(study, options) -> Corrected`."""
