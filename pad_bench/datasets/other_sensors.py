"""Finds the depth, infrared and thermal pictures that a camera has saved with its colour ones.

They show the same presentations again, and a detector for colour pictures cannot judge them.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pad_bench.datasets.folder_words import is_format_word, words_of
from pad_bench.datasets.media_files import FolderContent

_SENSOR = re.compile(r"(?<![^\W_])(depth|ir|nir|infrared|thermal)(?![^\W\d_])")
_COLOUR = re.compile(r"(?<![^\W_])(colou?r|rgb|vis)(?![^\W\d_])")


def without_other_sensors(
    contents: Sequence[FolderContent],
) -> tuple[list[FolderContent], list[str]]:
    """Return the contents without other sensors' files, and the paths of those files.

    A word such as `ir` counts as a sensor only if a path with it has a twin in colour, as `001/ir/`
    has in `001/rgb/`. So a person called Nir stays, and so does a dataset that is all infrared.
    """
    sensors = _sensors_with_twins(
        [name.lower() for name in content.parts if not _is_format(name.lower())]
        for content in contents
        if content.media and content.parts
    )
    for content in contents:
        sensors |= _sensors_with_twins([name.rpartition(".")[0].lower()] for name in content.media)
    if not sensors:
        return list(contents), []

    kept, left_out = [], []
    for content in contents:
        others = {name for name in content.media if sensors & _sensors_in([*content.parts, name])}
        left_out += [content.path_of(name) for name in content.media if name in others]
        images = [name for name in content.images if name not in others]
        videos = [name for name in content.videos if name not in others]
        kept.append(replace(content, images=images, videos=videos))
    return kept, left_out


def _is_format(name: str) -> bool:
    """Return whether a folder's name, such as `images`, says nothing of a sensor or a sample."""
    return all(map(is_format_word, words_of(name))) and not _sensors_in([name])


def _sensors_in(names: Iterable[str]) -> set[str]:
    """Return the sensors on a path. A name such as `rgb_depth_data` stands for no one sensor."""
    return {
        sensor
        for name in map(str.lower, names)
        for sensor in _SENSOR.findall(name)
        if not _COLOUR.search(name)
    }


def _sensors_with_twins(paths: Iterable[Sequence[str]]) -> set[str]:
    """Return the sensors whose path, apart from the sensor's name, is also a colour path."""
    sensors_by_path = {tuple(path): _sensors_in(path) for path in paths}
    if not any(sensors_by_path.values()):
        return set()
    in_colour = {_other_words(path) for path, sensors in sensors_by_path.items() if not sensors}
    return {
        sensor
        for path, sensors in sensors_by_path.items()
        for sensor in sensors
        if _other_words(path) in in_colour
    }


def _other_words(path: Sequence[str]) -> tuple[str, ...]:
    """Return what `001_rgb` and `001_depth_map` have in common."""
    words = words_of(_COLOUR.sub("", _SENSOR.sub("", "/".join(path))))
    return tuple(word for word in words if not (word.isalpha() and is_format_word(word)))
