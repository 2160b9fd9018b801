"""Finds and opens a job's result folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.results.record import FORMAT, Recipe, Record
from pad_bench.results.scores import SampleScores, read_scores
from pad_bench.storage import file_digest, slug

RECORD = "record.json"
DEV = "dev.csv"


@dataclass(frozen=True)
class Result:
    record: Record
    dev: SampleScores
    tests: dict[str, SampleScores]


def result_folder(results: Path, recipe: Recipe) -> Path:
    job = f"{slug(recipe.fold)}-seed{recipe.seed}-{recipe.key[:16]}"
    return results / slug(recipe.protocol.name) / slug(recipe.dataset) / slug(recipe.detector) / job


def read_result(folder: Path) -> Result:
    try:
        fields = json.loads((folder / RECORD).read_bytes())
        if fields["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer padbench. Upgrade to read it.")
        record = Record.model_validate(fields)
        for name, checksum in record.checksums.items():
            if file_digest(folder / name) != checksum:
                raise ValueError(f"{name} has been changed")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"The result in {folder} is damaged: {str(error).splitlines()[0]}. "
            "Restore the folder, or delete it to run the job again."
        ) from error
    tests = {name: read_scores(folder / file) for name, file in record.test_files.items()}
    return Result(record, read_scores(folder / DEV), tests)
