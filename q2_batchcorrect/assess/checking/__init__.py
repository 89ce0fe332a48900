"""Before correcting: the need, the design and the forecast, or a survey of the metadata."""
