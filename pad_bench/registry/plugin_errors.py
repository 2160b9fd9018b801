"""Catches and describes the errors that a plugin's code raises."""

import sys
import traceback
from pathlib import Path

PLUGIN_ERRORS = (Exception, SystemExit)
"""What to catch around a plugin's code. A plugin may call `sys.exit` as well as raise."""

_PADBENCH_FOLDER = Path(__file__).parents[1]


def describe_error(error: BaseException) -> str:
    """Describe an error in one line, with the last line of the user's own code that it passed."""
    location = ""
    for frame in traceback.extract_tb(error.__traceback__):
        in_padbench = Path(frame.filename).is_relative_to(_PADBENCH_FOLDER)
        in_library = frame.filename.startswith(("<", sys.prefix, sys.base_prefix))
        if not in_padbench and not in_library:
            location = f" ({Path(frame.filename).name}, line {frame.lineno})"
    message = " ".join(str(error).split()).rstrip(".")
    return f"{type(error).__name__}: {message}{location}"
