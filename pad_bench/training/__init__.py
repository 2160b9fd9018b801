"""The code that detectors may share. Only this package picks a device or a precision."""

import os
import platform


def cpu_name() -> str:
    return f"{platform.machine()} CPU, {os.cpu_count()} cores"
