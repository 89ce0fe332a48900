"""Tables of counts or relative abundances."""
