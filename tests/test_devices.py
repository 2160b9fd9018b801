"""Choosing and checking devices, with stand-ins for the GPUs."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import pad_bench
from helpers import context, in_memory, padbench, refusal
from pad_bench import parallel
from pad_bench.api import UserError
from pad_bench.execution import devices
from pad_bench.inference.scoring import score_frames
from pad_bench.training import hardware
from pad_bench.training.device import full_float32, pick_device, tensor_cores
from padbench_plugins.tacl.losses import contrastive_loss
from tf32_error import gradient_error, literal_loss

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020). Please update"
OLD_GPU = "CUDA error: no kernel image is available for execution on the device\nFor debugging"


@pytest.fixture
def gpus(monkeypatch):
    """A list with the free share of each GPU's memory, or with the error that using it gives."""
    cards, real_ones = [], torch.ones

    def ones(*shape, device=None):
        if device and isinstance(card := cards[int(device[-1])], str):
            raise RuntimeError(card)
        return real_ones(*shape)

    monkeypatch.delenv("PADBENCH_DEVICE")
    monkeypatch.setattr(hardware, "may_have_gpu", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda index: (100 * cards[index], 100))
    monkeypatch.setattr(devices, "survey_in_child_process", devices.survey_here)
    return cards


@pytest.mark.parametrize(
    ("cards", "chosen"),
    [
        ([], "cpu"),
        ([0.2, 0.95, 1], "cuda:1"),
        ([0.2, 0.6, 0.4], "cuda:1"),
        ([OLD_GPU, 0.1], "cuda:1"),
    ],
)
def test_auto_takes_a_gpu_that_works_and_has_free_memory(gpus, cards, chosen):
    gpus += cards
    assert pick_device("auto") == chosen


@pytest.mark.parametrize(("error", "cause"), [(OLD_DRIVER, "driver 580"), (OLD_GPU, "V100")])
def test_a_gpu_that_cannot_run_stops_the_run_before_any_crop(gpus, data, error, cause):
    gpus.append(error)
    message = refusal("run", "--detector", "toy-frozen", "--protocol", "holdout", "--data", data)
    assert cause in message
    assert "whl/cu126" in message
    assert not list(Path("cache").glob("crops/*"))


def test_a_detector_without_a_gpu_claims_none_and_is_one_run_on_any_machine(gpus, data):
    gpus.append(OLD_DRIVER)
    pad_bench.run("sharpness", "holdout", data=data)
    (file,) = Path("results").rglob("record.json")
    record = json.loads(file.read_text())
    assert ("CPU" in record["device"], record["recipe"]["preset"]) == (True, "paper")
    again = pad_bench.run(
        "sharpness", "holdout", data=data, preset="paper", device="cpu", dry_run=True
    )
    assert again["status"].item() != "to do"
    assert len(pad_bench.score("sharpness", data / "live-0-0.png", cropped=True)) == 1


def test_a_gpu_that_has_worked_is_remembered_but_checked_before_any_work(gpus, monkeypatch):
    gpus.append(1)
    assert devices.LocalDevices("all").for_workers(needs_gpu=True) == ["cuda:0"]
    gpus.clear()
    later = devices.LocalDevices("all")
    assert later.kind == "cuda"
    with pytest.raises(UserError, match="no longer sees"):
        later.for_workers(needs_gpu=True)
    assert devices.LocalDevices("all").kind == "cpu"


def test_the_child_process_answers():
    assert "not present" in devices.survey_in_child_process(["cuda:99"]).problem


def test_mps_is_taken_only_by_name_and_said_to_be_untried(gpus, monkeypatch, capsys):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (pick_device("auto"), pick_device("MPS")) == ("cpu", "mps")
    assert "never been tried" in capsys.readouterr().err


def test_a_finished_run_and_a_mistyped_option_load_no_torch(data):
    tiny = {"pretrained": False, "backbone": "test_resnet", "size": 32, "steps": 1}
    pad_bench.run("classifier", "holdout", data=data, options=tiny)
    code = f"""
import sys, pad_bench
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_options_class
pad_bench.run("classifier", "holdout", data="data", options={tiny})
[load_options_class(each) for each in Registry().detectors if each.plugin.is_bundled]
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("setting", ["none", "tf32", "ieee"])
def test_the_float32_precision_is_set_and_restored_whatever_a_plugin_has_set(monkeypatch, setting):
    matmul, convolution = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    with full_float32():  # which restores the settings for the other tests
        matmul.fp32_precision = convolution.fp32_precision = setting
        with tensor_cores():
            assert (matmul.allow_tf32, torch.backends.cudnn.allow_tf32) == (True, True)
            with full_float32():
                assert (matmul.fp32_precision, convolution.fp32_precision) == ("ieee", "ieee")
            assert (matmul.fp32_precision, convolution.fp32_precision) == ("tf32", "tf32")
        assert (matmul.fp32_precision, convolution.fp32_precision) == (setting, setting)


def test_the_contrastive_gradient_stays_right_in_tf32_when_the_tokens_nearly_coincide():
    assert gradient_error(literal_loss, 0.05, tokens=600) > 0.5
    for spread in (1, 0.05, 0.01):
        assert gradient_error(contrastive_loss, spread, tokens=600) < 0.01


@pytest.mark.parametrize(
    "message",
    ["CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "MPS backend out of memory"],
)
def test_scoring_goes_on_in_smaller_batches_when_memory_runs_out(message):
    def detector(room, error=message):
        def score(images, context):
            if len(images) > room:
                raise RuntimeError(error)
            return images[:, 0, 0, 0]

        return SimpleNamespace(score=score)

    pixels = np.arange(150, dtype=np.uint8)[:, None, None, None] * np.ones((4, 4, 3), np.uint8)
    frames = in_memory(pixels, [False] * 150)
    assert score_frames(detector(room=5), frames, context()).tolist() == list(range(150))
    for failing in (detector(room=0), detector(room=5, error="another fault")):
        with pytest.raises(RuntimeError):
            score_frames(failing, frames, context())


def test_threads_follow_the_allocation(monkeypatch):
    monkeypatch.setattr(parallel, "_usable_cores", lambda: 64)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert (hardware.compute_threads(), parallel.thread_count()) == (None, 8)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert (hardware.compute_threads(), parallel.thread_count()) == (3, 3)


def test_weights_are_fetched_before_any_crop_and_then_need_no_network(data, monkeypatch):
    import timm
    from safetensors.torch import save_model

    from pad_bench.training.backbones import Backbone
    from pad_bench.training.options import BackboneOptions

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    run = ["--detector", "classifier", "--set", "backbone=test_resnet.r160_in1k"]
    assert "Cannot download" in refusal("run", *run, "--protocol", "holdout", "--data", data)
    assert not list(Path("cache").glob("crops/*"))
    assert "Cannot download" in padbench("data", "prepare", data, "--suite", "demo").stderr

    repository, published = (
        Path("hub/models--timm--test_resnet.r160_in1k"),
        timm.create_model("test_resnet"),
    )
    (repository / "snapshots/abc").mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("abc")
    save_model(published, repository / "snapshots/abc/model.safetensors")
    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", None)
    loaded = Backbone(BackboneOptions(backbone="test_resnet.r160_in1k"), True).net
    assert loaded.layer1[0].conv1.weight.equal(published.layer1[0].conv1.weight)


@pytest.mark.slow
def test_the_gpu_check_reports_a_device_that_is_absent_and_a_preset_that_runs():
    benchmarks = Path(__file__).parents[1] / "benchmarks"
    command = [sys.executable, benchmarks / "gpu_check.py", "--device", "cuda:99"]
    assert subprocess.run(command, capture_output=True).returncode == 1
    assert "is not present" in Path("gpu-check.txt").read_text()
    command = [sys.executable, benchmarks / "preset_speed.py", "ssdg", "--preset", "quick"]
    assert "ms a step" in subprocess.check_output(command, text=True)
