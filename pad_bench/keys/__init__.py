"""The digests that decide whether stored work can be reused, or must be done again."""
