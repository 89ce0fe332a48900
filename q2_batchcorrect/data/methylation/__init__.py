"""Methylation tables, which have missing values and are too large to hold whole."""
