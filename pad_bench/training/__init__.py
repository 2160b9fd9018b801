"""The torch code that plugins may share. Only this package picks a device or a precision."""
