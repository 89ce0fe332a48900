"""What the metadata says of the samples: batches, covariates and roles."""
