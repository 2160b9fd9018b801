"""The messages between a launcher and a worker: a job's description, and the worker's events."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pad_bench.api import MetricSpec, RecogniserSpec
from pad_bench.planning.job import Job
from pad_bench.preprocessing.crop_cache import FrameList
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry.catalogue import Registered
from pad_bench.registry.code import CodeRef
from pad_bench.results.models import ModelProvenance


@dataclass(frozen=True)
class SettingSpec:
    """What a worker needs to train the detector with one set of options."""

    provenance: ModelProvenance
    """The detector's options, and the paths of the data and the plugins."""
    options_digest: str
    """The digest as planned, which shows if an option's file has changed since."""
    tuned_options: dict[str, Any]
    """The value of each tuned option, for the record."""
    preprocessings: list[Preprocessing]
    """The job trains and tests one model for each of these. The last model is the ranked one."""
    features_folder: Path
    recogniser: Registered[RecogniserSpec] | None = None
    """The detector's face recogniser, if it uses one."""
    recogniser_digest: str | None = None
    """The recogniser's digest as planned, which shows if it has changed since."""


@dataclass(frozen=True)
class JobSpec:
    """Everything that a worker needs to run one job. All paths in it are absolute."""

    job: Job
    title: str
    """What progress lines and errors call the job."""
    code: CodeRef
    code_digest: str
    """The digest as planned, which shows if the code has changed since."""
    settings: list[SettingSpec]
    """The settings to choose from. An untuned job has one."""
    digests: dict[str, str]
    """The digest of each sample's bytes, by id."""
    frame_lists: dict[str, FrameList]
    """The frames of each sample and live photo in use, by id. They are the same for every crop."""
    models_folder: Path
    uses_gpu: bool
    """False if the job is to run on the CPU, because of `--device` or of its detector."""
    tuning_metric: Registered[MetricSpec] | None = None
    """The metric that chooses among the settings, if the job is tuned."""

    @property
    def helper_code(self) -> list[CodeRef]:
        """The plugins' code that the job runs besides the detector's. The job's key covers it."""
        entries = [self.tuning_metric, *(setting.recogniser for setting in self.settings)]
        return [entry.code for entry in entries if entry]


class JobFailure(BaseModel, frozen=True):
    """Why a job did not finish."""

    cause: str
    is_user_error: bool = False


class WorkerEvent(BaseModel, frozen=True):
    """One line of a worker's output: either its progress or its failure."""

    progress: tuple[str, int, int, str] | None = None
    """The arguments of `ShowProgress`."""
    failure: JobFailure | None = None
