"""Tables, derived from stored results alone."""
