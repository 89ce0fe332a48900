"""Answers that need no corrected table."""
