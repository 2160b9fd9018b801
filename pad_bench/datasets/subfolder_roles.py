"""Decides which of the folders around a class folder are attack species, and which are people.

A person who is taken for a species lands on both sides of a split, and passes for an unseen attack.
A species that is taken for a person only stays on one side. So in doubt, a folder is no species.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pad_bench.datasets.class_tree import CaptureFolder
from pad_bench.datasets.folder_words import (
    as_cell,
    is_condition,
    is_numbered_clip,
    is_numbered_person,
    is_storage,
    name_parts,
    numbered_attack,
)
from pad_bench.tabular.vocabulary import normalised_name

MAX_SPECIES_FOLDERS = 30
"""More folders than this side by side are taken for people or clips."""
MIN_SERIES = 4
"""So many folders that differ only in a number, or that only one class has, may be people."""


class Roles(NamedTuple):
    """What the folders on one path stand for."""

    species: str
    """Empty for bona fide, and for an attack whose folders name no species."""
    category: str
    """The folder that groups several species, as `2d` does in `2d/print`. It may be empty."""
    subject: str
    own_names: tuple[str, ...]
    """The folders that may stand for a person or a recording, as they stand for nothing wider."""


def subfolder_roles(
    folders: Sequence[CaptureFolder], *, people_are_folders: bool
) -> dict[CaptureFolder, Roles]:
    """Return the roles on each folder's path.

    `people_are_folders` is the user's word that each person has a folder. Without it, a folder is
    a person only if its name or its place suggests so.
    """
    finder = _SpeciesFinder(folders, people_are_folders)
    roles = {folder: finder.roles_of(folder) for folder in folders}
    roles = _with_distinct_species(roles)
    subjects = _subjects(roles, people_are_folders)
    return {folder: roles[folder]._replace(subject=subjects[folder]) for folder in folders}


def _with_distinct_species(roles: dict[CaptureFolder, Roles]) -> dict[CaptureFolder, Roles]:
    """Name `print/photo` and `replay/photo` in full, so that they do not become one species."""
    categories = defaultdict(set)
    for each in roles.values():
        categories[each.species].add(each.category)
    distinct = dict(roles)
    for folder, each in roles.items():
        if each.category and len(categories[each.species]) > 1:
            distinct[folder] = each._replace(species=f"{each.category}-{each.species}")
    return distinct


def _identity(name: str) -> str:
    """Return the part of a name that `007`, `live_007` and `007 print` have in common."""
    return name_parts(name).rest or name


def _telling(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if not is_storage(name))


class _SpeciesFinder:
    """Compares the attacks' folders with each other, and with those of the bona fide class."""

    def __init__(self, folders: Sequence[CaptureFolder], people_are_folders: bool) -> None:
        self._people_are_folders = people_are_folders
        bona_fide = [folder for folder in folders if folder.label == "bonafide"]
        attacks = [folder for folder in folders if folder.is_attack]
        self._bona_fide_names = {
            _identity(name) for folder in bona_fide for name in (*folder.above, *folder.below)
        }
        own_paths = {
            tuple(name for name in _telling(folder.below) if not is_condition(name))
            for folder in bona_fide
        }
        self._bona_fide_depth = min(map(len, own_paths)) if len(own_paths) > 1 else 0
        """The levels of people or clips below the bona fide class, which the attacks may mirror."""

        names_by_depth = defaultdict(set)
        for folder in attacks:
            for depth, name in enumerate(_telling(folder.below)):
                names_by_depth[depth].add(name)
        self._levels = {depth: self._level(names) for depth, names in names_by_depth.items()}
        self._parents_of_species = {
            path[:depth]
            for path in {_telling(folder.below) for folder in attacks}
            for depth, name in enumerate(path)
            if name_parts(name).attack and name not in self._levels[depth].individual
        }
        """The paths below the attacks' class that hold a folder with an attack's name."""

    def roles_of(self, folder: CaptureFolder) -> Roles:
        """Return a folder's species, category and own names. The subject is left empty."""
        above, below = list(_telling(folder.above)), list(_telling(folder.below))
        kinds = []
        for name in list(above):  # as in print/live and print/spoof
            parts = name_parts(name)
            if parts.attack and not parts.rest and not is_condition(name):
                above.remove(name)
                kinds.append(name)
        if folder.label_species:
            kinds.append(folder.label_species)
        if folder.is_attack:
            kinds += self._pop_kinds(below)
        own_names = tuple(name for name in (*above, *below) if not is_condition(name))
        if not folder.is_attack or not kinds:
            return Roles("", "", "", own_names)
        *wider, species = dict.fromkeys(normalised_name(as_cell(kind)) for kind in kinds)
        return Roles(species, as_cell("-".join(wider)), "", own_names)

    def _level(self, names: Collection[str]) -> "_Level":
        series = Counter(re.sub(r"\d+", "0", name) for name in names)
        in_series = {name for name in names if series[re.sub(r"\d+", "0", name)] >= MIN_SERIES}
        # `print1` to `print9` are species. A series with longer numbers counts people or clips.
        numbers = {name: parts.rest for name in names if (parts := numbered_attack(name))}
        if any(len(number) > 1 and name in in_series for name, number in numbers.items()):
            in_series.update(numbers)
        else:
            in_series.difference_update(numbers)
        individual = {
            name
            for name in names
            if len(names) > MAX_SPECIES_FOLDERS
            or name in in_series
            or _identity(name) in self._bona_fide_names
            or is_numbered_person(name)
            or is_numbered_clip(name)
        }
        return _Level(
            individual,
            is_mostly_individual=len(individual) >= len(names) / 2,
            names_attacks=any(name_parts(name).attack for name in set(names) - individual),
        )

    def _pop_kinds(self, below: list[str]) -> list[str]:
        """Return the kinds of attack on a path, widest first. Remove folders that say no more."""
        path = tuple(below)
        may_be_person = len(path) <= max(self._bona_fide_depth, self._people_are_folders)
        kinds: list[str] = []
        for depth, name in enumerate(path):
            level = self._levels[depth]
            if name in level.individual:
                parts = numbered_attack(name) or name_parts(name)
                if parts.attack and parts.rest and not is_numbered_clip(name):  # as in print_007
                    kinds.append(parts.attack)
                continue
            if kinds:  # `plaster` in `3d/plaster` is a species only beside one such as `silicone`
                is_doubtful = path[:depth] not in self._parents_of_species
            else:
                is_doubtful = may_be_person and not level.names_attacks
            if name_parts(name).attack or not (is_doubtful or level.is_mostly_individual):
                kinds.append(name)
                below.remove(name)
        return kinds


class _Level(NamedTuple):
    """What is known of all the folders at one depth below the attacks' class folders."""

    individual: set[str]
    """The names that cannot be a species."""
    is_mostly_individual: bool
    names_attacks: bool
    """True if one of the other names has a word such as `print` or `mask`."""


def _subjects(
    roles: dict[CaptureFolder, Roles], people_are_folders: bool
) -> dict[CaptureFolder, str]:
    """Return each folder's subject, or "" if it has none.

    If a path has several candidates, the subject is at the depth where the two classes share the
    most names. That picks `alice` in `alice/1`, and `007` in `lab/007`.
    """
    candidates = {
        folder: [
            _identity(name)
            for name in folder_roles.own_names
            if people_are_folders or not is_numbered_clip(name)
        ]
        for folder, folder_roles in roles.items()
    }
    names_by_class = defaultdict(set)
    names_by_place = defaultdict(set)
    for folder, names in candidates.items():
        names_by_class[folder.is_attack].update(names)
        for depth, name in enumerate(names):
            names_by_place[folder.is_attack, roles[folder].species, depth].add(name)
    in_both_classes = names_by_class[True] & names_by_class[False]
    shared_counts = {place: len(names & in_both_classes) for place, names in names_by_place.items()}

    subjects = dict.fromkeys(roles, "")
    for folder, names in candidates.items():
        if not names:
            continue
        places = [(folder.is_attack, roles[folder].species, depth) for depth in range(len(names))]
        place = max(places, key=shared_counts.__getitem__)
        name = names[places.index(place)]
        if (
            people_are_folders
            or shared_counts[place]
            or is_numbered_person(name)
            or len(names_by_place[place]) >= MIN_SERIES
        ):
            subjects[folder] = normalised_name(as_cell(name))
    return subjects
