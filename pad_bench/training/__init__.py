"""Base classes and torch code for detectors. Only this package picks a device or a precision."""
