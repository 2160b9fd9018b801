"""Checkpoints hold any named state, and each stage of a training has its own."""

import math
import random
from collections import Counter, deque
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st
from torch import nn
from torch.optim import lr_scheduler

from pad_bench.training import loop
from pad_bench.training.checkpoint import Checkpoint
from pad_bench.training.optimisers import Optimisers
from pad_bench.training.state_file import PackedState
from training_helpers import Job

KEYS = st.integers() | st.text(max_size=4) | st.tuples(st.integers(), st.booleans())
ARRAYS = numpy_st.arrays(
    st.sampled_from([np.float32, np.uint32, np.bool_, ">i2", "<U3"]),
    numpy_st.array_shapes(min_dims=0, min_side=0, max_side=3),
)
TENSORS = st.builds(
    lambda shape, dtype: torch.arange(math.prod(shape)).reshape(shape).to(dtype).transpose(0, -1),
    numpy_st.array_shapes(min_dims=0, min_side=0, max_side=3),
    st.sampled_from([torch.bfloat16, torch.int64, torch.bool]),
)
LEAVES = st.none() | st.booleans() | st.floats() | KEYS | ARRAYS | TENSORS
LEAVES |= st.sampled_from([np.float64(0.1), np.int8(3), torch.float16, "tensor", Counter([1, 1])])
LEAVES |= st.just(deque([1], 3))
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner)
)


@given(VALUES)
def test_a_state_comes_back_with_its_types(value):
    PackedState.of(value, "value").write(Path("state"))
    assert repr(PackedState.read(Path("state")).unpack("cpu")) == repr(value)


def holders(seed):
    torch.manual_seed(seed)
    return {
        "teacher": nn.Linear(2, 2),
        "bank": torch.rand(3),
        "counts": np.full(2, seed),
        "draws": np.random.default_rng(seed),
        "picks": random.Random(seed),
        "queue": deque([seed] * seed, maxlen=5),
        "misc": {"epoch": seed, f"only {seed}": [torch.ones(seed)], "head": nn.Linear(1, 1)},
    }


def test_any_named_state_is_restored_in_place():
    def contents(state):
        draws = [state["draws"].random(), state["picks"].random()]
        global_draws = [torch.rand(1), np.random.rand(), random.random()]
        modules = [state["teacher"].weight, state["misc"]["head"].bias]
        return repr([draws, global_draws, modules, [state[k] for k in ("bank", "counts", "queue")]])

    job, saved = Job(), holders(3)
    Checkpoint(job.context(), **saved).save(7)
    expected = contents(saved)
    fresh = holders(1)
    head = fresh["misc"]["head"]
    assert Checkpoint(job.context(), **fresh).step == 7
    assert contents(fresh) == expected
    assert repr(fresh["misc"]) == repr(saved["misc"])
    assert fresh["misc"]["head"] is head


@pytest.mark.parametrize(
    ("state", "message"),
    [({"epoch": 3}, "Keep it in a dict"), ({"misc": {"f": print}}, r"misc\['f'\] is of the type")],
)
def test_what_cannot_be_restored_is_refused_before_the_training(state, message):
    with pytest.raises(TypeError, match=message):
        Checkpoint(Job().context(), **state)


def test_two_checkpoints_cannot_share_a_name():
    context = Job().context()
    Checkpoint(context, name="head")
    with pytest.raises(ValueError, match="Two checkpoints are called 'head'"):
        Checkpoint(context, name="head")


@pytest.mark.parametrize("stage", ["training", "training 2"])
def test_each_stage_takes_its_own_steps_and_resumes_where_it_stopped(stage):
    taken, results = [], []

    def fit(context):
        torch.manual_seed(0)
        layer = nn.Linear(2, 1)

        def next_loss():
            taken.append(1)
            return layer(torch.rand(4, 2)).square().mean()

        for rate in (0.1, 0.01):
            optimiser = torch.optim.Adam(layer.parameters(), rate)
            loop.train(next_loss, optimiser, 5, context, Checkpoint(context, layer, optimiser))
        results.append(layer.weight.tolist())

    whole, stopped = Job(), Job()
    fit(whole.context())
    assert len(taken) == 10
    stopped.stop_at(stage, 2, 5, fit)
    fit(stopped.context())
    assert len(taken) == 20
    assert results[0] == results[1]
    assert list(whole.curves) == ["loss", "training 2/loss"]
    assert stopped.curves == whole.curves
    assert whole.kept == (5, "the last step of training 2")


SCHEDULES = {
    "by hand": None,
    "milestones": lambda each: lr_scheduler.MultiStepLR(each, [2, 6]),
    "one cycle": lambda each: lr_scheduler.OneCycleLR(each, 0.1, total_steps=9),
    "sequence": lambda each: lr_scheduler.SequentialLR(
        each, [lr_scheduler.LinearLR(each), lr_scheduler.CosineAnnealingLR(each, 6)], [3]
    ),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_learning_rate_resumes(schedule):
    def rates(context, seen):
        layer = nn.Linear(1, 1)
        optimiser = torch.optim.SGD(layer.parameters(), 0.1, momentum=0.9)
        optimisers = Optimisers(optimiser, "cpu", make_schedule=SCHEDULES[schedule])

        def next_loss():
            if schedule == "by hand":
                optimiser.param_groups[0]["lr"] *= 0.9
            seen.append(optimiser.param_groups[0]["lr"])
            return layer.weight.sum()

        loop.train(next_loss, optimisers, 9, context, Checkpoint(context, layer, optimisers))

    whole, resumed, job = [], [], Job()
    rates(Job().context(), whole)
    job.stop_at("training", 4, 9, lambda context: rates(context, resumed))
    rates(job.context(), resumed)
    assert resumed == whole
    assert len(set(whole)) > 2


def test_a_scheduler_that_is_replayed_after_the_restore_does_not_decay_twice():
    def rates(context, seen):
        layer = nn.Linear(1, 1)
        optimiser = torch.optim.SGD(layer.parameters(), 1)
        schedule = lr_scheduler.ExponentialLR(optimiser, 0.5)
        checkpoint = Checkpoint(context, layer, optimiser)
        optimiser.step()  # without gradients, so that torch does not warn of the order
        for _ in range(checkpoint.step):
            schedule.step()

        def next_loss():
            schedule.step()
            seen.append(optimiser.param_groups[0]["lr"])
            return layer.weight.sum()

        loop.train(next_loss, optimiser, 4, context, checkpoint)

    seen, job = [], Job()
    job.stop_at("training", 2, 4, lambda context: rates(context, seen))
    rates(job.context(), seen)
    assert seen == [1 / 2, 1 / 4, 1 / 8, 1 / 16]


def test_a_loop_for_each_epoch_gives_one_curve():
    layer, job = nn.Linear(1, 1), Job()
    context, optimiser = job.context(), torch.optim.SGD(layer.parameters())
    for _ in range(3):
        loop.train(layer.weight.sum, optimiser, 2, context)
    assert (list(job.curves["loss"]), job.kept) == ([1, 2, 3, 4, 5, 6], (6, "the last step"))
