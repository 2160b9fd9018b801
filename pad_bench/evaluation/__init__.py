"""From score files and stored runs to figures with intervals. It needs no torch and no dataset."""
