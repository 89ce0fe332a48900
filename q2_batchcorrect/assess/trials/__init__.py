"""`audit` and `compare`, which rerun methods on shuffled labels, planted effects and a known truth."""
