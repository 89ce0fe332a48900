"""A user's table and metadata as a study, and what a correction gives back."""
