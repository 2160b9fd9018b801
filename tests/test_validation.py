"""A training validates on dev, keeps its best step, and stops early."""

import math

import numpy as np
import pytest
import torch

from pad_bench.api import UserError
from pad_bench.training.torch_detector import TorchDetector
from pad_bench.training.validation import dev_eer
from training_helpers import Job, Plain, encoder, faces, frames_of, options, sample, scores_of


def scripted(errors):
    """A detector whose validations give these errors. It notes its weights at each."""

    class Scripted(Plain):
        weights = {}  # noqa: RUF012

        def checkpoint_state(self):
            self.counted = {"steps": 0}
            return {"counted": self.counted}

        def batch_loss(self, batch):
            self.counted["steps"] += 1
            return super().batch_loss(batch)

        def dev_errors(self, train, dev, context):
            self.weights[self.counted["steps"]] = self.network[-1].weight.clone()
            return {"error": errors[len(self.weights) - 1]}

    return Scripted


@pytest.mark.parametrize(
    ("errors", "changes", "kept", "taken"),
    [
        ([3, 1, 2, 2, 2], {}, 4, 9),
        ([3, 2, 2, 2, 1], {}, 9, 9),
        ([0, 0, 1, 0, 1], {}, 8, 9),
        ([math.nan, 5, math.nan, 6, 7], {}, 4, 9),
        ([3, 1, 2, 2, 0], {"patience": 2}, 4, 8),
        ([0, 0, 0, 0, 0], {"patience": 2}, 6, 6),
        ([3, 4, 2, 4, 1], {"patience": 2}, 9, 9),
        ([3, 1, 2, 2, 0], {"patience": 2, "keep_step": "last"}, 8, 8),
    ],
)
def test_the_rule_keeps_a_step_and_stops_with_or_without_a_restart(errors, changes, kept, taken):
    detector_class, chosen = scripted(errors), options(steps=9, validate_every=2, **changes)
    job = Job()
    job.stop_at("training", 5, 9, lambda job: detector_class(chosen).fit(faces(), faces(), job))
    for _ in range(2):  # the second time, the job was killed after its last step
        detector = job.fit(detector_class(chosen))
        assert job.kept[0] == detector.counted["steps"] == kept
        assert torch.equal(detector.network[-1].weight, detector.weights[kept])
        assert (max(job.curves["loss"]), job.reports[-1]) == (taken, ("training", taken, taken))
        assert (f"stopped at step {taken} of 9" in job.kept[1]) == (taken < 9)
        assert job.said[-1] == f"Kept step {kept}: {job.kept[1]}."


@pytest.mark.parametrize("attacks", [True, False])
def test_validating_does_not_change_the_training(attacks):
    class Restless(TorchDetector):
        """Its loss switches the network's mode, draws from three generators, and logs."""

        def build(self, pretrained):
            return encoder(1)

        def checkpoint_state(self):
            self.rng = np.random.default_rng(0)
            self.network[2].eval()
            return {"rng": self.rng}

        def batch_loss(self, batch):
            batch.context.log(batch.step, first=batch.indices[0] + batch.images.mean())
            self.network[1].train()
            return super().batch_loss(batch) * (self.rng.random() + np.random.rand())

    job, plain = Job(), Job()
    validated = job.fit(Restless(options(validate_every=3, keep_step="last")), attacks)
    assert scores_of(validated) == scores_of(plain.fit(Restless(options()), attacks))
    assert list(job.curves.pop("dev_eer" if attacks else "dev_loss")) == [3, 6, 8]
    assert job.curves == plain.curves


def test_patience_alone_validates():
    job = Job()
    job.fit(Plain(options(steps=40, patience=50)))
    assert list(job.curves["dev_eer"]) == list(range(2, 41, 2))


def test_a_plateau_schedule_follows_the_dev_error():
    class Plateau(scripted([1, 2, 3, 0])):
        def make_schedule(self, optimiser):
            return torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=0)

    job = Job()
    job.fit(Plateau(options(validate_every=2, learning_rate=1)))
    assert list(job.curves["learning_rate"].values()) == [1, 1, 1, 1, 0.5, 0.5, 0.25, 0.25]
    with pytest.raises(ValueError, match="validate_every"):
        Job().fit(Plateau(options()))


def test_the_dev_eer_is_that_of_the_samples_and_rejects_non_responses():
    nan = math.nan
    by_sample = [[0, 0], [1, 9, -7], [2], [nan, nan], [1.5], [nan, 5], [6], [nan]]
    dev = frames_of([sample()] * 4 + [sample("print")] * 4, [len(each) for each in by_sample])
    assert dev_eer(dev, lambda images: np.concatenate(by_sample)) == 0.25
    with pytest.raises(UserError, match="attacks in the dev set"):
        dev_eer(faces(attacks=False), np.mean)
