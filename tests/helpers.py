"""Generated pictures, clips and datasets, and a way to call the command."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

import pad_bench
from pad_bench.api import Context, Crop, Sample
from pad_bench.cache.features import FeatureFolder
from pad_bench.cli import main
from pad_bench.datasets.loading import load_source
from pad_bench.datasets.sources import parse_source
from pad_bench.execution.process import child_environment
from pad_bench.media.digests import content_digests
from pad_bench.planning.plan import make_plans
from pad_bench.planning.request import RunRequest
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry import Registry

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the reference data")

# Each species' category and grey level. Bona fide samples are at 100.
SPECIES = {"print": ("2d", 160), "replay": ("2d", 100), "mask": ("3d", 200)}
STOPPABLE = [
    *("run", "--plugin", Path(__file__).with_name("stoppable.py"), "--detector", "stoppable"),
    *("--set", "size=32", "--set", "steps=9", "--device", "cpu"),
]
TINY_TACL = {
    "backbone": "test_vit",
    "pretrained": False,
    "size": 32,
    "steps": 3,
    "frames_per_class": 4,
}


def padbench(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def refusal(*arguments):
    """The message of a command that must end as a user's mistake."""
    result = padbench(*arguments, code=2)
    assert not result.stdout
    return " ".join(result.stderr.split())


def json_rows(*arguments):
    return json.loads(padbench(*arguments, "--format", "json").stdout)


def figure(rows, **where):
    (row,) = [row for row in rows if where.items() <= row.items()]
    return row


def install(site, module):
    """Make `module` a plugin of a distribution in the folder `site`."""
    info = site / f"{module}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[padbench]\n{module} = {module}\n")
    return site


def write_dataset(folder, subjects=10):
    folder.mkdir()
    rng = np.random.default_rng(0)
    lines = ["path,label,attack,category,subject,cropped"]
    kinds = {"": ("", 100)} | SPECIES
    for subject in range(subjects):
        for species, (category, level) in kinds.items():
            for take in range(2):
                name = f"{species or 'live'}-{subject}-{take}.png"
                pixels = rng.normal(level + rng.normal(0, 5), 10, (32, 32, 3))
                Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name)
                label = "attack" if species else "bonafide"
                lines.append(f"{name},{label},{species},{category},{subject:03},yes")
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n")
    return folder


def write_clip(path, frames, codec="libx264", rotation=0, mirror=False, rate=25):
    av = pytest.importorskip("av")
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = {"mjpeg": "yuvj420p", "prores": "yuv422p10le"}.get(codec, "yuv420p")
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
    return path


def random_scores(subjects=40, takes=3, gap=2.0, seed=0):
    """Bona fide, print and replay scores, in which each subject has a bias of their own."""
    rng = np.random.default_rng(seed)
    bias = rng.normal(size=subjects)
    rows = [
        {
            "id": f"{seed}-{species}{subject}-{take}",
            "label": "attack" if species else "bonafide",
            "attack": species,
            "subject": f"{seed}-{subject}",
            "device": ["phone", "webcam"][subject % 2],
            "score": bias[subject] + rng.normal(level * gap),
        }
        for subject in range(subjects)
        for species, level in {"": 0, "print": 1.5, "replay": 1}.items()
        for take in range(takes)
    ]
    return pd.DataFrame(rows)


def save(rows, name="scores.csv"):
    """Write a DataFrame or text, and return the file's name."""
    text = rows if isinstance(rows, str) else rows.to_csv(index=False)
    Path(name).write_bytes(text.encode())
    return name


def by_metric(rows, attack="all", group=""):
    return rows[(rows["attack"] == attack) & (rows["group"] == group)].set_index("metric")


def context(device="cpu", seed=0, said=None, checkpoints=None):
    """What a detector notes and warns of is added to `said`. To resume, give the `checkpoints`."""
    say = ([] if said is None else said).append
    folders = Path(checkpoints or mkdtemp(dir=Path.cwd())), FeatureFolder(Path("features"))
    return Context(seed, device, lambda *_: None, *folders, say, say)


def cached(samples, crop, frames=1):
    pipeline = InputPipeline(Preprocessing(crop, frames), content_digests(samples))
    assert pipeline.prepare(samples) == list(samples)
    return pipeline.cached_frames(samples)


def in_memory(pixels, is_attack):
    """The `Frames` of these images, each a sample of its own."""
    samples = [
        Sample(str(i), Path(), "print" if flag else None) for i, flag in enumerate(is_attack)
    ]
    return InputPipeline(Preprocessing(Crop(pixels.shape[1]), 1)).frames_of_crops(samples, pixels)


def sources(*arguments):
    return [parse_source(Registry(), argument) for argument in arguments]


def datasets_in(argument):
    """The datasets that one `--data` argument stands for."""
    return load_source(Registry(), *sources(argument))


def add_plugin(name, source, tmp_path, monkeypatch):
    site = install(tmp_path / "site", name)
    (site / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(site)


def onnx_model(weights, shape=("n", 3, "h", "w"), external=None):
    """Write `model.onnx`, whose output is each image's mean colour times `weights`."""
    onnx = pytest.importorskip("onnx")
    from onnx import helper

    weights = onnx.numpy_helper.from_array(np.array(weights, np.float32), "weights")
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    nodes = [
        helper.make_node("ReduceMean", ["image"], ["colour"], axes=axes, keepdims=0),
        helper.make_node("MatMul", ["colour", "weights"], ["out"]),
    ]
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, shape)
    out = helper.make_tensor_value_info("out", onnx.TensorProto.FLOAT, [shape[0], None])
    graph = helper.make_graph(nodes, "colour", [image], [out], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    Path("model.onnx.data").unlink(missing_ok=True)
    onnx.save(
        model,
        "model.onnx",
        save_as_external_data=bool(external),
        location=external,
        size_threshold=0,
    )


def classes(samples):
    """How many are bona fide, and how many attacks."""
    attacks = sum(sample.is_attack for sample in samples)
    return len(samples) - attacks, attacks


def folds_of(protocol, *data):
    """The checked folds, as a run plans them."""
    (plan,) = make_plans(
        Registry(), [RunRequest("toy-supervised", protocol, sources(*data))], lambda: "cpu", Path()
    )
    return [job.fold for job in plan.jobs]


def damage(clip, packet):
    """Overwrite one of a clip's packets."""
    av = pytest.importorskip("av")
    with av.open(str(clip)) as container:
        start, size = [(each.pos, each.size) for each in container.demux()][packet]
    content = bytearray(clip.read_bytes())
    content[start : start + size] = b"\xfe" * size
    clip.write_bytes(content)


def enter(name, gap, data="data", protocol="holdout", out="results", seed=0):
    """A run of a system whose attacks score `gap` standard deviations above its bona fides."""
    rows = pad_bench.list_samples(protocol, data=data).drop_duplicates("id").drop(columns="fold")
    noise = np.random.default_rng(seed).normal(size=len(rows))
    rows["score"] = noise + gap * (rows["label"] == "attack")
    return pad_bench.enter(name, save(rows), protocol=protocol, data=data, out=out)


def write_listing(folder, subjects=40, species=("print", "replay"), takes=2):
    """A manifest of one-pixel files, for what looks at no face."""
    folder = Path(folder)
    folder.mkdir()
    rows = [
        (f"{subject}-{index}-{take}.png", "attack" if name else "bonafide", name, subject)
        for subject in range(subjects)
        for index, name in enumerate(["", *species])
        for take in range(takes)
    ]
    for index, (name, *_) in enumerate(rows):
        Image.new("RGB", (1, 1), index).save(folder / name)
    table = pd.DataFrame(rows, columns=["path", "label", "attack", "subject"])
    table.to_csv(folder / "manifest.csv", index=False)
    return folder


def start(*arguments, wrapper=(), **settings):
    """The command as a process of its own, which finds the plugins that the tests do."""
    # A shell's background jobs, which the tests may be, ignore SIGINT.
    code = "from signal import *; signal(SIGINT, default_int_handler)\n"
    command = [*wrapper, sys.executable, "-c", code + "from pad_bench.cli import main; main()"]
    settings["env"] = settings.get("env", os.environ) | child_environment()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, *map(str, arguments)], **pipes, **settings)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored_scores(results="results"):
    return [file.read_text() for file in sorted(Path(results).glob("*/*/*/[!.]*/*.csv"))]
