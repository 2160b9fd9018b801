"""Writes the model card of one job's model, with the rates at the threshold that is exported."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from pad_bench.evaluation.estimate_table import Row
from pad_bench.evaluation.estimation import Bootstrap, estimate_table
from pad_bench.evaluation.keys import Aggregate
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.system import SystemScores
from pad_bench.evaluation.units import subjects
from pad_bench.inference.export.card import Description, ModelCard, Rate, SelfCheck
from pad_bench.inference.export.self_check import score_patterns
from pad_bench.inference.loaded_model import LoadedModel
from pad_bench.inference.model_facts import dev_scores_of_job, facts_of_job
from pad_bench.inference.trained_run import TrainedRun

OVERALL_METRICS = ("apcer", "bpcer", "acer", "eer", "apnrr", "bpnrr")
"""The card has these for each test set, and the APCER for each species."""


def describe_model(
    trained: TrainedRun, stored: SystemScores, model: LoadedModel, file_options: list[str]
) -> Description:
    """`stored` has the scores of the model's job, and the rule that fixes its threshold."""
    (record,) = stored.records
    facts = facts_of_job(stored)
    plugin = trained.plugin
    tested = [scored.test.rows for scored in stored.ranked_test_sets]
    scores = np.concatenate([rows["score"].dropna() for rows in tested])
    pattern_scores = score_patterns(model).tolist()
    caveats = [*map(_without_examples, facts.caveats), *_warnings(stored)]
    card = ModelCard(
        **dict(facts.model_copy(update={"caveats": caveats})),
        padbench_version=version("padbench"),
        plugin=plugin.file.name if plugin.file else plugin.name,
        preset=record.recipe.preset,
        protocol=record.recipe.protocol.name,
        incomplete=bool(record.recipe.incomplete),
        trained_on=record.trained_on,
        tested_people=len({subject for rows in tested for subject in subjects(rows)}),
        rates=list(_rates(trained, stored)),
        crop=model.preprocessing.crop,
        frames=model.preprocessing.frames,
        equalising=model.preprocessing.equalising,
        crop_version=record.recipe.crop_version,
        options=record.options,
        file_options=file_options,
        self_check=SelfCheck(
            scores=list(map(_or_none, pattern_scores)),
            score_range=float(np.ptp(scores)) if len(scores) else 0,
        ),
    )
    return Description(card, dev_scores_of_job(stored))


def _without_examples(caveat: str) -> str:
    """Return a caveat's first sentence. A later one may name samples."""
    return caveat.partition(". ")[0].removesuffix(".") + "."


def _warnings(stored: SystemScores) -> list[str]:
    """Say that the detector warned of its training. Its own words could hold a path."""
    if not stored.records[0].warnings:
        return []
    return ["FIT WARNING: the detector warned of its training, as the run's tables show."]


def _rates(trained: TrainedRun, stored: SystemScores) -> Iterator[Rate]:
    (record,) = stored.records
    table = estimate_table(stored, load_metrics(trained.registry), [], Bootstrap())
    for key, row in table.items():
        is_of_this_model = (
            key.fold == record.recipe.fold and row["test_set"] in record.ranked_sets()
        )
        is_overall = key.attack is Aggregate.ALL and key.metric in OVERALL_METRICS
        is_of_species = isinstance(key.attack, str) and key.metric == "apcer"
        if is_of_this_model and (is_overall or is_of_species) and not math.isnan(row["value"]):
            yield Rate(
                test_set=row["test_set"],
                attack=row["attack"],
                metric=key.metric,
                value=row["value"],
                low=_or_none(row["low"]),
                high=_or_none(row["high"]),
                weak=row["weak"],
                **_counts(row),
            )


def _counts(row: Row) -> dict[str, Any]:
    if row["metric"] == "apcer":
        return {"errors": row["attack_errors"], "samples": row["attacks"]}
    if row["metric"] == "bpcer":
        return {"errors": row["bona_fide_errors"], "samples": row["bona_fide"]}
    return {}


def _or_none(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value
