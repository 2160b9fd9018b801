"""Locates trained models, and records where the files that they were trained with are stored."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from pad_bench.api import Sample, UserError
from pad_bench.api.samples import live_photos_of
from pad_bench.datasets.attributes import lacks_certain_subject
from pad_bench.datasets.declarations import Declarations
from pad_bench.storage import models_folder

DIGEST_LENGTH = 16
"""How much of a file's digest is kept. It tells any two files apart, in a quarter of the space."""


class SeenSamples(BaseModel, frozen=True):
    """The files and people that a model or its threshold was fitted on."""

    digests: list[str]
    """The start of the digest of each sample's bytes."""
    subjects: list[str]
    has_unnamed_people: bool
    """True if some samples name no subject, or only a guessed one."""

    @classmethod
    def of(cls, samples: Sequence[Sample], digests: Mapping[str, str]) -> Self:
        files = [*samples, *live_photos_of(samples)]
        return cls(
            digests=sorted({digests[sample.id][:DIGEST_LENGTH] for sample in files}),
            subjects=sorted({subject for sample in samples for subject in sample.subjects}),
            has_unnamed_people=any(map(lacks_certain_subject, samples)),
        )


class ModelProvenance(BaseModel, frozen=True):
    """The full paths of a model's data, plugin files and option files.

    Results must name no folder of the user's machine, so these are stored beside the model.
    """

    data: list[str] | None = []
    """The `--data` arguments. None if a manifest was a DataFrame, which has no path."""
    declared: list[Declarations] = []
    """The `--label` and `--column` with which each of the data's sources was read."""
    plugins: list[Path] = []
    options: dict[str, Any] = {}
    seen: SeenSamples | None = None
    """What new test data must not contain. None for a model of padbench 0.2."""


def find_model(name: str) -> Path:
    """Return the folder of a model that a record names."""
    folder = models_folder() / Path(name).name
    if not (name and folder.is_dir()):
        raise UserError(
            f"The model {name} is not in {models_folder()}. Copy it from the machine that "
            "trained it, or point PADBENCH_MODELS at it."
        )
    return folder


def provenance_file(model_folder: Path) -> Path:
    return model_folder.with_suffix(".json")


def delete_model(model_folder: Path) -> None:
    shutil.rmtree(model_folder, ignore_errors=True)
    provenance_file(model_folder).unlink(missing_ok=True)


def read_provenance(model_folder: Path) -> ModelProvenance:
    """Read a model's provenance. It is empty for a model that was copied without that file."""
    file = provenance_file(model_folder)
    return (
        ModelProvenance.model_validate_json(file.read_bytes())
        if file.exists()
        else ModelProvenance()
    )
