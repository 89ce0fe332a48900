"""`apply` and `extend`: samples that come after a model was fitted."""
