"""What every output must say about the model behind it."""

from pydantic import BaseModel

from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.system import SystemScores
from pad_bench.inference.operating_point import DevScores, OperatingPoint


class ModelFacts(BaseModel, frozen=True):
    """One trained model: where it comes from, its threshold, and the reasons to doubt it."""

    detector: str
    label: str
    """The run's name, or else its detector with the changed options."""
    dataset: str
    """The name of the data that it was trained on."""
    simulated: bool
    fold: str
    seed: int
    operating_point: OperatingPoint
    caveats: list[str]


def facts_of_job(stored: SystemScores) -> ModelFacts:
    """Describe the ranked model of one job, given that job's stored scores."""
    (recipe,) = stored.recipes
    assert stored.rule is not None  # every run has one
    return ModelFacts(
        detector=recipe.detector,
        label=recipe.label,
        dataset=recipe.dataset,
        simulated=recipe.simulated,
        fold=recipe.fold,
        seed=recipe.seed,
        operating_point=OperatingPoint.by_rule(stored.rule, dev_scores_of_job(stored)),
        caveats=caveats_of(stored),
    )


def dev_scores_of_job(stored: SystemScores) -> DevScores:
    """Return the dev scores of a job's ranked model."""
    ranked = stored.records[0].ranked_sets()
    dev = next(scored.dev for scored in stored.test_sets if scored.stored_name in ranked)
    return DevScores.of(dev.rows) if dev else DevScores()
