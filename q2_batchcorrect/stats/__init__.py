"""Linear models, evidence, false discovery rates and random keys, on plain arrays."""
