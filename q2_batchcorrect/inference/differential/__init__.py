"""Which features differ: a `Question` goes to the tests for its kind of data, which give `Estimates`."""
