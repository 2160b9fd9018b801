"""What every output must say about the model behind it."""

from pydantic import BaseModel

from pad_bench.api import UserError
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
    takes_pairs: bool = False
    """True if the model needs a live photo beside each document."""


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
        takes_pairs=recipe.takes_pairs,
    )


def dev_scores_of_job(stored: SystemScores) -> DevScores:
    """Return the dev scores of a job's ranked model."""
    ranked = stored.records[0].ranked_sets()
    dev = next(scored.dev for scored in stored.test_sets if scored.stored_name in ranked)
    return DevScores.of(dev.rows) if dev else DevScores()


def check_live_photos_suit(facts: ModelFacts, *, are_given: bool, argument: str) -> None:
    """Refuse to score without the live photos that a model needs, or with some that it ignores."""
    if facts.takes_pairs and not are_given:
        raise UserError(f"{facts.label} compares a document with a live photo. Give {argument}.")
    if are_given and not facts.takes_pairs:
        raise UserError(f"{facts.label} looks at the document alone, and takes no {argument}.")
