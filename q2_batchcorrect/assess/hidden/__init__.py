"""What `hidden_factors` says of its factors."""
