"""What a job leaves behind: a record and raw scores. docs/results.md gives the format."""
