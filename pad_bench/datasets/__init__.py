"""Finds, reads and combines datasets.

The names that this package exports are public: they are the helpers that dataset adapters share,
and docs/plugins.md describes them. Its modules are internal.
"""

from pad_bench.console import abbreviate, progress
from pad_bench.datasets.folders import (
    common_parent,
    download_folder,
    files_in,
    find_folder,
    find_folders,
    folders_below,
    images_in,
    subfolders,
    videos_in,
)
from pad_bench.datasets.manifest import MANIFEST, read_manifest
from pad_bench.datasets.release import ReleaseCopy
from pad_bench.media.images import IMAGE_SUFFIXES

__all__ = [
    "IMAGE_SUFFIXES",
    "MANIFEST",
    "ReleaseCopy",
    "abbreviate",
    "common_parent",
    "download_folder",
    "files_in",
    "find_folder",
    "find_folders",
    "folders_below",
    "images_in",
    "progress",
    "read_manifest",
    "subfolders",
    "videos_in",
]
