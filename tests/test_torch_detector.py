"""The methods that a `TorchDetector` may override, against plain torch code that does the same."""

import copy
import math
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from pad_bench.api import UserError
from pad_bench.training.gradient_reversal import reverse_gradient
from pad_bench.training.sampling import balanced_indices
from pad_bench.training.torch_detector import TorchDetector
from training_helpers import Job, Plain, encoder, faces, options, scores_of


def use_precision(monkeypatch, dtype):
    for module in ("device", "optimisers"):
        monkeypatch.setattr(f"pad_bench.training.{module}.precision", lambda device: dtype)


@pytest.fixture(autouse=True)
def _float32(monkeypatch):
    use_precision(monkeypatch, torch.float32)


@pytest.mark.parametrize("optimiser", ["sgd", "adam"])
@pytest.mark.parametrize("schedule", ["constant", "cosine", "linear"])
def test_the_options_train_as_a_plain_loop_does(optimiser, schedule):
    chosen = options(
        optimiser=optimiser,
        weight_decay=0.01,
        learning_rate_schedule=schedule,
        learning_rate_warmup=0.25,
        max_gradient_norm=0.05,
    )
    job = Job()
    detector = job.fit(Plain(chosen))

    after_warmup = {
        "constant": [1] * 6,
        "cosine": [math.cos(math.pi * step / 12) ** 2 for step in range(6)],
        "linear": [1 - step / 6 for step in range(6)],
    }
    rates = [0.05 * factor for factor in [1 / 3, 2 / 3, *after_warmup[schedule]]]
    torch.manual_seed(0)
    network, train, losses = encoder(1), faces(), []
    settings = {"momentum": 0.9} if optimiser == "sgd" else {}
    kind = torch.optim.SGD if optimiser == "sgd" else torch.optim.Adam
    plain = kind(network.parameters(), 1, weight_decay=0.01, **settings)
    for rate, drawn in zip(rates, balanced_indices(train, 3, np.random.default_rng(0))):  # noqa: B905
        plain.param_groups[0]["lr"] = rate
        logits = network(torch.tensor(train.read(drawn)).permute(0, 3, 1, 2).contiguous() / 255)
        loss = F.binary_cross_entropy_with_logits(logits[:, 0], torch.tensor([0.0] * 3 + [1] * 3))
        plain.zero_grad()
        loss.backward()
        assert nn.utils.clip_grad_norm_(network.parameters(), 0.05) > 0.05
        plain.step()
        losses.append(loss.item())

    assert list(job.curves["loss"].values()) == pytest.approx(losses, abs=1e-4)
    assert list(job.curves["learning_rate"].values()) == pytest.approx(rates)
    torch.testing.assert_close(detector.network[-1].weight, network[-1].weight, atol=1e-4, rtol=0)
    assert job.kept == (8, "the last step")


class ByDomain(TorchDetector):
    """It has one output for each domain, and notes the batches that it gets."""

    def prepare_training(self, train, context):
        self.batches = []
        return {"domains": train.group_names("domain"), "shift": np.float32(2)}

    def build(self, pretrained):
        return encoder(len(self.prepared["domains"]))

    def batch_loss(self, batch):
        self.batches.append(batch)
        logits = self.network(batch.images).gather(1, batch.groups("domain")[:, None])[:, 0]
        return {"fit": self.loss(logits, batch.is_attack), "size": 0.1 * logits.square().mean()}

    def scores(self, outputs):
        return outputs.mean(1) + self.prepared["shift"]


def test_a_batch_has_its_groups_and_its_step_and_terms_are_added_up():
    job = Job()
    detector = job.fit(ByDomain(options(balance_by="domain")))
    for step, batch in enumerate(detector.batches):
        samples = batch.indices // 2
        assert (batch.step, batch.progress) == (step, step / 8)
        assert batch.groups("domain").tolist() == (samples % 3).tolist()
        assert batch.groups("subject").tolist() == faces().groups("subject")[batch.indices].tolist()
        assert batch.is_attack.tolist() == (samples % 2).tolist() == [0, 0, 0, 1, 1, 1]
        assert sorted(samples[:3] % 3) == sorted(samples[3:] % 3) == [0, 1, 2]
        pixels = (batch.images * 255).round().permute(0, 2, 3, 1)
        assert pixels.tolist() == faces().read(batch.indices).tolist()
    terms = [job.curves[name][8] for name in ("fit", "size")]
    assert job.curves["loss"][8] == pytest.approx(sum(terms))


def test_what_was_prepared_survives_save_and_load_and_damage_is_refused():
    detector = Job().fit(ByDomain(options()))
    detector.save(Path())
    loaded = ByDomain.load(Path(), options())
    assert loaded.prepared == {"domains": ["a", "b", "c"], "shift": 2}
    assert scores_of(loaded) == scores_of(detector)
    file = Path("prepared.safetensors")
    file.write_bytes(file.read_bytes()[:-1] + b"x")
    with pytest.raises(UserError, match="damaged"):
        ByDomain.load(Path(), options())


def test_a_misspelt_group_is_refused_and_a_usual_one_may_be_absent():
    with pytest.raises(UserError, match="'domian' to balance by"):
        Job().fit(Plain(options(balance_by="domian")))
    by_category = Job().fit(Plain(options(balance_by="category")))
    assert scores_of(by_category) == scores_of(Job().fit(Plain(options())))


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.model, self.critic = encoder(1), nn.Linear(1, 3)

    def forward(self, images):
        self.ran_in = self.model(images).dtype
        return self.model(images)


class Elaborate(Plain):
    """It has two optimisers, a second pass as in SAM, a moving average and state of its own."""

    def build(self, pretrained):
        return Critic()

    def make_optimisers(self):
        return {
            "model": torch.optim.SGD(self.network.model.parameters(), 0.1, momentum=0.9),
            "critic": torch.optim.RMSprop(self.network.critic.parameters(), 0.01),
        }

    def checkpoint_state(self):
        self.average, self.memory = copy.deepcopy(self.network), {"loss": 0.0}
        return {"average": self.average, "memory": self.memory}

    def training_step(self, batch, optimisers):
        def losses():
            logits = self.network(batch.images + torch.rand((), generator=batch.rng) / 9)
            assert logits.dtype == torch.float32
            domain = F.cross_entropy(self.network.critic(logits), batch.groups("domain"))
            pull = (logits - self.average.eval()(batch.images).detach()).square().mean()
            return self.loss(logits, batch.is_attack) + self.memory["loss"] * pull - domain, domain

        optimisers.backward(losses()[0], "model")
        optimisers.zero_grad("model")
        loss = losses()[0]
        optimisers.update(loss, "model")
        assert all(each.grad is None for each in self.network.parameters())
        for _ in range(2 * (batch.step % 2)):
            optimisers.update(losses()[1], "critic")
        with torch.no_grad():
            for mean, each in zip(self.average.parameters(), self.network.parameters()):  # noqa: B905
                mean.lerp_(each, 0.5)
        self.memory["loss"] = abs(loss.item())
        return loss


@pytest.mark.filterwarnings("ignore:Detected call of `lr_scheduler.step")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_a_step_of_ones_own_keeps_mixed_precision_progress_and_exact_resuming(dtype, monkeypatch):
    use_precision(monkeypatch, dtype)
    chosen = options(learning_rate_schedule="cosine", max_gradient_norm=1, validate_every=3)
    whole, stopped = Job(), Job()
    detector = whole.fit(Elaborate(chosen.model_copy(update={"validate_every": None})))
    assert detector.network.ran_in == dtype
    assert [report.done for report in whole.reports] == list(range(9))
    assert "forward" not in vars(detector.network)

    whole = Job()
    detector = whole.fit(Elaborate(chosen))
    stopped.stop_at("training", 4, 8, lambda job: Elaborate(chosen).fit(faces(), faces(1), job))
    assert scores_of(stopped.fit(Elaborate(chosen))) == scores_of(detector)
    assert stopped.reports[0].done == 4
    assert (stopped.curves, stopped.kept) == (whole.curves, whole.kept)
    assert {"learning_rate_model", "learning_rate_critic", "dev_eer"} < set(whole.curves)


def test_float16_clips_the_true_gradient_and_not_the_scaled_one(monkeypatch):
    def change(dtype):
        use_precision(monkeypatch, dtype)
        chosen = options(optimiser="sgd", weight_decay=0, max_gradient_norm=100)
        return Job().fit(Plain(chosen)).network[-1].weight

    torch.testing.assert_close(change(torch.float16), change(torch.float32), atol=0.02, rtol=0)


def test_gradient_reversal_changes_only_the_gradient():
    values = torch.tensor([1.0, -2.0], requires_grad=True)
    reversed_values = reverse_gradient(values, 0.25)
    reversed_values.square().sum().backward()
    assert (reversed_values.tolist(), values.grad.tolist()) == ([1, -2], [-0.5, 1])


def test_batches_that_run_out_are_an_error():
    class Short(Plain):
        def draw_batches(self, frames, rng):
            return islice(super().draw_batches(frames, rng), 3)

    with pytest.raises(ValueError, match="ended after 3 of 8 steps"):
        Job().fit(Short(options()))


def test_a_one_class_step_of_ones_own_is_not_validated_on_the_default_loss():
    with pytest.raises(UserError, match="define `batch_loss` or `dev_errors`"):
        Job().fit(Elaborate(options(validate_every=2)), attacks=False)


def test_what_a_step_freezes_stays_frozen_after_a_restart():
    class Freezes(Plain):
        def batch_loss(self, batch):
            if batch.step == 2:
                self.network[1].eval().requires_grad_(False)
            return super().batch_loss(batch)

    job = Job()
    job.stop_at("training", 4, 8, lambda job: Freezes(options()).fit(faces(), faces(1), job))
    assert scores_of(job.fit(Freezes(options()))) == scores_of(Job().fit(Freezes(options())))


def test_a_training_resumes_on_a_device_that_needs_float16(monkeypatch):
    job = Job()
    job.stop_at("training", 4, 8, lambda job: Plain(options()).fit(faces(), faces(1), job))
    use_precision(monkeypatch, torch.float16)
    job.fit(Plain(options()))
    assert [report.done for report in job.reports] == [4, 5, 6, 7, 8]


def test_optimisers_that_share_a_parameter_do_not_step_together():
    class Twice(Plain):
        def make_optimisers(self):
            return [torch.optim.SGD(part.parameters()) for part in (self.network, self.network[0])]

    with pytest.raises(ValueError, match="share a parameter"):
        Job().fit(Twice(options()))


def from_the_manual(name):
    manual = (Path(__file__).parents[1] / "docs/training.md").read_text(encoding="utf-8")
    namespace = {"torch": torch, "F": F, "TorchDetector": TorchDetector}
    exec(re.search(rf"```python\n([^`]*class {name}\(.*?)```", manual, re.DOTALL)[1], namespace)
    return namespace[name]


def test_the_manuals_sharpness_aware_step_takes_the_gradient_further_up():
    class Parabola(from_the_manual("SharpnessAware")):
        def build(self, pretrained):
            module = nn.Module()
            module.theta = nn.Parameter(torch.ones(()))
            module.forward = lambda images: module.theta**2 / 2
            return module

        def loss(self, outputs, is_attack):
            return outputs

    chosen = options(steps=1, optimiser="sgd", learning_rate=0.1, weight_decay=0)
    assert Job().fit(Parabola(chosen)).network.theta.item() == pytest.approx(1 - 0.1 * 1.05)


def test_the_manuals_critic_learns_what_the_encoder_unlearns():
    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder, self.critic = nn.Linear(3, 1), nn.Linear(1, 4)

        def forward(self, images):
            logits = self.encoder(images.mean((2, 3)))
            return logits, self.critic(logits)

    class Detector(from_the_manual("WithCritic")):
        def build(self, pretrained):
            return Network()

        def training_step(self, batch, optimisers):
            self.first, self.batch = copy.deepcopy(self.network), batch
            return super().training_step(batch, optimisers)

    detector = Job().fit(Detector(options(steps=1)))
    first, batch = detector.first, detector.batch
    logits, guessed = first(batch.images)
    domain = F.cross_entropy(guessed, 1 + batch.groups("domain"))
    fooling = F.binary_cross_entropy_with_logits(logits[:, 0], batch.is_attack) - domain
    (by_encoder,) = torch.autograd.grad(fooling, first.encoder.weight, retain_graph=True)
    (by_critic,) = torch.autograd.grad(domain, first.critic.weight)
    torch.testing.assert_close(
        [detector.network.encoder.weight, detector.network.critic.weight],
        [first.encoder.weight - 0.05 * by_encoder, first.critic.weight - 0.005 * by_critic.sign()],
    )
