"""The ways in, other than Python."""
