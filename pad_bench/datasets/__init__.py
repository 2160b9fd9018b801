"""Finds, reads and combines datasets.

The names that this package exports are public: they are the helpers that dataset adapters share,
and docs/plugins.md describes them. Its modules are internal.

- To find a dataset below the path that the user gave: `find_folder`, `find_folders`,
  `folders_below`, `subfolders` and `common_parent`.
- To list its files: `files_in`, `images_in` and `videos_in`. `IMAGE_SUFFIXES` is the set of image
  file extensions that padbench reads, each in lower case and with its dot.
- To build the `Dataset` and compare it with the published release: `ReleaseCopy`.
- To read a manifest: `read_manifest`, and its default file name `MANIFEST_FILE_NAME`.
- To keep small downloads: `download_folder`.
- To inform the user: `progress` shows a progress bar, and `abbreviate` shortens a list of names
  for a message.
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
from pad_bench.datasets.manifest import MANIFEST_FILE_NAME, read_manifest
from pad_bench.datasets.release import ReleaseCopy
from pad_bench.media.images import IMAGE_SUFFIXES

__all__ = [
    "IMAGE_SUFFIXES",
    "MANIFEST_FILE_NAME",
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
