"""Variation that no known column explains: how much of it there is, its factors, and a table without them."""
