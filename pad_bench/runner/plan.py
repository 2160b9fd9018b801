"""Turns a request into checked jobs, one for each fold and seed. Nothing is decoded or trained."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pad_bench.api import Dataset, DetectorSpec, Options, Sample, UserError
from pad_bench.api.errors import unknown
from pad_bench.console import note
from pad_bench.data import crops
from pad_bench.data.contents import content_digests
from pad_bench.registry import Registry
from pad_bench.results.record import FORMAT, Recipe
from pad_bench.results.store import result_folder
from pad_bench.runner.inputs import find_protocol, load_detector, make_options
from pad_bench.runner.source import detector_digest
from pad_bench.runner.sources import default_sources, find_data
from pad_bench.splits.checks import check_classes, check_leaks
from pad_bench.splits.fold import Fold
from pad_bench.splits.folds import make_folds
from pad_bench.storage import digest, file_digest

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    fold: Fold
    folder: Path

    @property
    def done(self) -> bool:
        return self.folder.exists()


@dataclass(frozen=True)
class Plan:
    detector: DetectorSpec
    options: Options
    device: str
    contents: Mapping[str, str]
    jobs: list[Job]
    published: bool
    """The data is a copy of a published release."""


def make_plan(
    registry: Registry,
    *,
    detector: str,
    protocol: str | Path,
    data: Sequence[str | Path],
    preset: str | None,
    options: Mapping[str, object],
    seeds: Sequence[int],
    folds: Sequence[str],
    device: str,
    out: Path,
) -> Plan:
    spec = registry.detectors[detector]
    rules = find_protocol(registry, protocol)
    if not seeds or not all(isinstance(seed, int) and 0 <= seed <= MAX_SEED for seed in seeds):
        raise UserError(f"Seeds must be whole numbers from 0 to {MAX_SEED}, not {list(seeds)}.")

    data = list(data) or default_sources(rules)
    on_demo = data in (["demo"], [rules.demo]) and not rules.benchmark_only

    from pad_bench.training.device import pick_device  # after the checks that need no torch

    device = pick_device(device)
    needs_quick = on_demo or device == "cpu"
    chosen_preset = preset or ("quick" if needs_quick else "paper")
    options_class = load_detector(spec).options_class
    chosen = make_options(options_class, chosen_preset, options)
    unchanged = {**_defaults(options_class), **options_class.presets[chosen_preset]}
    if on_demo:
        note("Using the simulated demo set. For real data, pass --data with a manifest or folder.")
    dataset = find_data(registry, [rules.demo] if on_demo else data, rules)
    if not preset and not on_demo and needs_quick:
        note("Using the quick preset, as this runs on a CPU. --preset paper is the full recipe.")
    for text in dataset.notes:
        note(text)

    contents = content_digests(dataset.samples)
    all_folds = make_folds(rules, dataset, contents)
    selected = _select(all_folds, folds)
    known_leaks = {fold.name: check_leaks(fold, rules, dataset.name, contents) for fold in selected}
    for fold in selected:
        check_classes(fold, rules, spec.learning)
    _note_splits(dataset, selected[0])

    shared = {
        "detector": spec.name,
        "learning": spec.learning,
        "source_digest": detector_digest(spec.code),
        "protocol_digest": digest(rules.model_dump(mode="json")),
        "dataset": dataset.name,
        "data_digest": _data_digest(dataset.samples, contents),
        "simulated": dataset.simulated,
    }
    values = chosen.model_dump(mode="json")
    files = {k: file_digest(v) for k, v in chosen if isinstance(v, Path) and v.is_file()}
    members = [[s.id for s in part] for f in all_folds for part in (f.train, f.dev, f.tested)]
    run_key = digest([FORMAT, crops.VERSION, shared, values | files, members, device == "cpu"])
    jobs = []
    for fold in selected:
        for seed in dict.fromkeys(seeds):
            recipe = Recipe(
                **shared,  # type: ignore[arg-type]
                key=digest([run_key, fold.name, seed]),
                run_key=run_key,
                preset=chosen_preset,
                changed_options=[name for name, value in chosen if value != unchanged[name]],
                options=values,
                protocol=rules,
                incomplete=dataset.incomplete,
                fold=fold.name,
                all_folds=[fold.name for fold in all_folds],
                untested=list(fold.untested),
                seed=seed,
                known_leaks=known_leaks[fold.name],
            )
            jobs.append(Job(recipe, fold, result_folder(out, recipe)))
    return Plan(spec, chosen, device, contents, jobs, bool(dataset.expected))


def _defaults(kind: type[Options]) -> dict[str, object]:
    return {name: field.default for name, field in kind.model_fields.items()}


def _select(folds: list[Fold], names: Sequence[str]) -> list[Fold]:
    wanted = {name.lower(): name for name in names}
    for name in wanted.keys() - {fold.name.lower() for fold in folds}:
        raise unknown("fold", wanted[name], [fold.name for fold in folds])
    return [fold for fold in folds if not wanted or fold.name.lower() in wanted]


def _note_splits(dataset: Dataset, fold: Fold) -> None:
    if anonymous := sum(not sample.subjects for sample in dataset.samples):
        note(
            f"{anonymous:,} of {len(dataset.samples):,} samples name no subject, so their "
            "people may be in both training and test."
        )
    if not fold.dev_by_subject:
        note("Too few separate subjects to carve dev by subject: it shares some with train.")


def _data_digest(samples: Sequence[Sample], contents: Mapping[str, str]) -> str:
    """Covers what is known of each sample, but not where the dataset lies or its row order."""

    def facts(s: Sample) -> list[object]:
        known = [s.id, contents[s.id], s.species, s.subjects, s.split, {**s.attributes}, s.face]
        return [*known, s.face_frame] if s.face_frame else [*known]

    return digest(sorted(digest(facts(sample)) for sample in samples))
