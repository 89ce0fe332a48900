"""Prediction in a batch that was held out."""
