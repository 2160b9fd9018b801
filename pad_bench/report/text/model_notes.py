"""The sentences that go with every output of one trained model."""

from pad_bench.inference.model_facts import ModelFacts
from pad_bench.report.text.notes import UNDER_RESOLVED_NOTE, caveat_note

SIMULATED_NOTE = (
    "It was trained on SIMULATED DATA, so its decisions say nothing about real attacks."
)


def model_notes(models: list[ModelFacts]) -> list[str]:
    """Say how the threshold of some models of one run was fixed, and what to beware of."""
    notes = [f"The threshold is {models[0].operating_point.origin}."]
    if any(model.operating_point.under_resolved for model in models):
        notes[0] += f" {UNDER_RESOLVED_NOTE}"
    if models[0].simulated:
        notes.append(SIMULATED_NOTE)
    caveats = dict.fromkeys(caveat for model in models for caveat in model.caveats)
    return [*notes, *map(caveat_note, caveats)]
