"""What the Galaxy tools run."""
