"""Collects the samples in a user's copy of a published dataset, and checks that it is complete."""

import posixpath
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from pad_bench.api import Count, Dataset, Sample, UserError
from pad_bench.console import abbreviate


class ReleaseCopy:
    """A user's copy of a published dataset, which an adapter's `load` fills sample by sample.

    The release is the dataset as its publisher distributes it. A copy may lack some of its files,
    or have others besides. Call `add` for each file that belongs to the release, append any other
    file to `unlisted`, and return the result of `dataset`:

        root = find_folder(path, lambda folder: (folder / "real").is_dir())
        copy = ReleaseCopy("my-set", root, path, "real/ and print/")
        for file in videos_in(root):
            if file.parent.name in ("real", "print"):
                species = None if file.parent.name == "real" else "print"
                copy.add(Sample(file.relative_to(root).as_posix(), file, species))
            else:
                copy.unlisted.append(file.as_posix())
        return copy.dataset([Count(ANY, None, 50), Count(ANY, "print", 150)])
    """

    def __init__(self, name: str, search_result: object, given_path: Path, layout: str) -> None:
        """Start an empty copy, or raise `UserError` if the adapter did not find its dataset.

        - `name` is the dataset's name, as its `DatasetSpec` gives it.
        - `search_result` is what the adapter's search for the dataset returned, such as the result
          of `find_folder` or `find_folders`. It is only tested for truth: None, False or an empty
          collection means that the dataset is not there.
        - `given_path` is the path that the user gave, for the error message.
        - `layout` completes that message's sentence "Give the folder that holds ...", as in
          `"train/ and test/"`.
        """
        if not search_result:
            raise UserError(f"{given_path} is not {name}. Give the folder that holds {layout}.")
        self.name = name
        """The dataset's name."""
        self.samples: dict[str, Sample] = {}
        """The samples that have been added, in that order, by their key (see `add`)."""
        self.unlisted: list[str] = []
        """The paths, with `/` as the separator, of the files that are not part of the release.

        The adapter appends to this list. The user is told that these files were left out, but they
        do not make the copy incomplete.
        """

    def add(self, sample: Sample, key: str = "") -> None:
        """Add a sample, or raise `UserError` if another file has already been added for it.

        `key` identifies the sample within the release, and should be in lower case. The default is
        the sample's id in lower case and without its file extension, because copies differ in
        both. Give a key if the release identifies its samples by something else, such as the bare
        file name.
        """
        key = key or posixpath.splitext(sample.id)[0].lower()
        first = self.samples.setdefault(key, sample)
        if first is not sample:
            raise UserError(f"{first.path} and {sample.path} are the same sample. Remove one.")

    def dataset(
        self,
        expected: Sequence[Count],
        listed: Iterable[str] = (),
        *,
        incomplete: str | None = None,
        notes: Sequence[str] = (),
        bona_fide_from: Sequence[str] = (),
        lists: Callable[[str], Collection[str]] | None = None,
    ) -> Dataset:
        """Return the added samples as a `Dataset`, marked as incomplete if their counts are wrong.

        - `expected` has the release's number of samples for each split and species. The counts
          must not overlap. A copy with fewer or more samples than any of them is incomplete, and
          its results are not ranked.
        - `listed` has the keys (see `add`) of all samples in the release, in any letter case, if
          they are known. `padbench data check` reports those that were not added as missing.
        - `incomplete` marks the copy as incomplete whatever its counts, and says why.
        - `notes` are sentences to show to the user when a run starts. A note on the `unlisted`
          files is added to them.
        - `bona_fide_from` is for a release that holds attacks only. It names the datasets whose
          bona fide samples it may use, in order of preference.
        - `lists` is for protocols that name official lists of samples. It takes the name of a
          list, and returns the ids of the samples in it.
        """
        samples = list(self.samples.values())
        if self.unlisted:
            names = [PurePosixPath(path).name for path in self.unlisted]
            notes = [*notes, f"Left out, as {self.name} has no such files: {abbreviate(names)}."]
        if not incomplete:
            incomplete = ", ".join(_count_differences(samples, expected)) or None
        return Dataset(
            self.name,
            samples,
            incomplete=incomplete,
            notes=notes,
            bona_fide_from=bona_fide_from,
            expected=expected,
            missing=[key for key in listed if key.lower() not in self.samples],
            unlisted=self.unlisted,
            lists=lists,
            is_release=True,
        )


def _count_differences(samples: Collection[Sample], expected: Sequence[Count]) -> list[str]:
    """Describe each split whose size differs from the release's, as in `90 of 120 train`.

    If all splits have the right size, describe each class whose size differs instead.
    """
    expected_by_split = Counter[str]()
    present_by_split = Counter[str]()
    class_differences = []
    for count in expected:
        present = count.found_in(samples)
        split = count.split or "samples"
        expected_by_split[split] += count.number
        present_by_split[split] += present
        if present != count.number:
            class_name = count.species or "bona fide"
            class_differences.append(f"{present:,} of {count.number:,} {class_name}")

    split_differences = [
        f"{present_by_split[split]:,} of {number:,} {split}"
        for split, number in expected_by_split.items()
        if present_by_split[split] != number
    ]
    return split_differences or class_differences
