"""Reads the TOML files that users write, such as protocols and suites."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pad_bench.api.errors import UserError, validation_error

Model = TypeVar("Model", bound=BaseModel)


def read_toml(file: Path, model: type[Model], what: str) -> Model:
    """Read a file into a pydantic model. `what` names the kind of file in error messages."""
    if not file.is_file():
        raise UserError(f"The {what} file {file} does not exist. Check the path.")
    try:
        return model.model_validate(tomllib.loads(file.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{file} is not valid TOML in UTF-8: {error}.") from error
    except ValidationError as error:
        raise validation_error(f"{what} {file}", error) from error
