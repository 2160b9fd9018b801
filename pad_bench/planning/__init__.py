"""Turns a request or a suite into jobs with keys. Nothing is trained here."""
