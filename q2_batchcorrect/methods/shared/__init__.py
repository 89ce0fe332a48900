"""What methods for both kinds of data use."""
