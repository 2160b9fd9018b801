"""Turns a trained model into one file that works anywhere, and opens such files.

docs/deploying.md describes both formats. `writing` makes a file and `opening` loads it. Between
them, `archive` is the container of a `.padbench` file, and `onnx_file` that of an `.onnx` file.
"""

from pad_bench.storage import expand_user

ARCHIVE_SUFFIX = ".padbench"
ONNX_SUFFIX = ".onnx"
SUFFIXES = (ARCHIVE_SUFFIX, ONNX_SUFFIX)


def is_exported_file(name: object) -> bool:
    """Tell an exported file from a run or a score file, by its name."""
    path = expand_user(str(name))
    return path.suffix.lower() in SUFFIXES and not path.is_dir()
