"""After correcting: each question that the verdict rests on."""
