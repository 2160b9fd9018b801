"""Score files, ours and other tools'. docs/evaluating.md gives the formats."""
