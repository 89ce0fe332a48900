"""Tests against a running Galaxy, in Galaxy's own environment. `scripts/test-galaxy.sh` runs them."""
