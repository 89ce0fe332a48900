"""Blocks of features, on threads or a cluster."""
