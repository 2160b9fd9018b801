"""dlib's recogniser and its weights, and the ONNX recognisers with their alignment."""

import bz2
import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.transform import SimilarityTransform, warp

import pad_bench
from helpers import SHARED, cached, needs_shared, onnx_model
from pad_bench.api import RECOGNISER_CROP, Sample, UserError
from pad_bench.preprocessing.faces import find_face
from pad_bench.recognition import align_face
from pad_bench.recognition.alignment import TEMPLATE, warp_to_template
from pad_bench.registry import Registry
from pad_bench.registry.recognisers import choose_recogniser
from pad_bench.testing.faces import drawn_pairs
from padbench_plugins.differential import dlib_weights as weights
from pair_helpers import PROTOCOL, dlib_weights, put_dlib_weights_in_cache, write_pairs


def recogniser(name, **options):
    return choose_recogniser(Registry().recognisers[name], options).create()


def london_crops(*names):
    files = [next((SHARED / "frll").glob(f"*/{name}.jpg")) for name in names]
    frames = cached([Sample(file.name, file) for file in files], RECOGNISER_CROP)
    return frames.read(np.arange(len(files)))


@pytest.fixture(scope="module")
def drawn_face():
    return drawn_pairs(RECOGNISER_CROP).tested.read(np.array([0]))


@needs_shared
def test_dlib_gives_the_specifications_distances():
    crops = london_crops("001_03", "001_08", "002_08")
    own, smiling, other = recogniser("dlib", weights=dlib_weights()).embed(crops)
    assert np.linalg.norm(own - smiling) == pytest.approx(0.268, abs=0.05)
    assert np.linalg.norm(own - other) == pytest.approx(0.778, abs=0.05)
    assert np.linalg.norm(own) == pytest.approx(1.47, abs=0.15)


@pytest.fixture
def maker(monkeypatch):
    """A local stand-in for the maker's site, which serves the folder `site`."""
    Path("site").mkdir()
    content = {name: name.encode() for name in weights.CHECKSUMS}
    for name in content:
        Path(f"site/{name}.bz2").write_bytes(bz2.compress(content[name]))
    checksums = {name: hashlib.sha256(content[name]).hexdigest() for name in content}
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="site"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(weights, "CHECKSUMS", checksums)
    monkeypatch.setattr(weights, "URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    server.shutdown()
    server.server_close()


def test_weights_are_downloaded_once_and_again_if_they_are_damaged(maker):
    name, packed = weights.NETWORK, Path(f"site/{weights.NETWORK}.bz2")
    file = weights.checked_file(name, None)
    assert file.read_text() == name
    file.write_text("damaged")
    assert weights.checked_file(name, None).read_text() == name
    packed.unlink()
    assert weights.checked_file(name, None).read_text() == name


@pytest.mark.parametrize(
    ("served", "message"),
    [(bz2.compress(b"other"), "wrong SHA-256"), (b"<html>", "Cannot download"), (None, "Cannot")],
)
def test_a_wrong_download_is_refused_and_not_kept(maker, served, message):
    packed = Path(f"site/{weights.NETWORK}.bz2")
    packed.write_bytes(served) if served else packed.unlink()
    with pytest.raises(UserError, match=f"{message}.*--set weights=FOLDER"):
        weights.checked_file(weights.NETWORK, None)
    assert not list(Path("cache").rglob("*.dat"))


def test_a_named_folder_is_checked_too():
    with pytest.raises(UserError, match="is no folder with"):
        weights.checked_file(weights.NETWORK, Path())
    Path(weights.NETWORK).write_text("other")
    with pytest.raises(UserError, match="wrong SHA-256"):
        weights.checked_file(weights.NETWORK, Path())


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [True, False])
def test_an_exported_model_has_dlibs_two_files_and_needs_no_others(is_named, monkeypatch):
    write_pairs()
    put_dlib_weights_in_cache()
    options = {"weights": dlib_weights()} if is_named else {}
    pad_bench.run("identity-distance", PROTOCOL, data="pairs", options=options)
    pad_bench.export("identity-distance", "gate.padbench")
    pair = {"live_photos": "pairs/live-0-0.png", "cropped": True}
    expected = pad_bench.score("identity-distance", "pairs/doc-0.png", **pair)["score"].item()

    with zipfile.ZipFile("gate.padbench") as archive:
        assert {Path(n).name for n in archive.namelist() if ".dat" in n} == set(weights.CHECKSUMS)
    monkeypatch.setenv("PADBENCH_CACHE", "empty")
    monkeypatch.setattr(weights, "_download", None)
    assert pad_bench.score("gate.padbench", "pairs/doc-0.png", **pair)["score"].item() == expected


@pytest.mark.parametrize("size", [112, 160])
def test_the_warp_is_the_least_squares_similarity_transform(size):
    rng = np.random.default_rng(0)
    image = Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8)).resize((256, 256), 3)
    points = (TEMPLATE - 56 - 56j) * (1.3 + 0.3j) + 128 + 128j + rng.normal(0, 4, (5, 2)) @ [1, 1j]

    def as_xy(values):
        return np.stack([values.real, values.imag], axis=1)

    if hasattr(SimilarityTransform, "from_estimate"):
        transform = SimilarityTransform.from_estimate(as_xy(points), as_xy(TEMPLATE) * size / 112)
    else:
        (transform := SimilarityTransform()).estimate(as_xy(points), as_xy(TEMPLATE) * size / 112)
    expected = 255 * warp(np.asarray(image), transform.inverse, output_shape=(size, size))
    np.testing.assert_allclose(warp_to_template(image, points, size), expected, atol=1.5)


@needs_shared
def test_a_tilted_real_face_is_brought_to_the_template():
    (crop,) = london_crops("001_03")
    aligned = align_face(np.asarray(Image.fromarray(crop).rotate(20)))
    points = find_face(Image.fromarray(aligned)).landmarks @ [1, 1j]
    assert np.abs(points - TEMPLATE).max() < 6


@pytest.mark.parametrize("shape", [("n", 3, "h", "w"), (1, 112, 112, 3), (4, 3, 96, 96)])
def test_an_onnx_model_gets_the_aligned_face_as_its_options_say(drawn_face, shape):
    onnx_model(np.eye(3), shape)
    colour = align_face(drawn_face[0], 96 if 96 in shape else 112).mean((0, 1))
    for name, options, expected in [
        ("sface", {}, colour),
        ("arcface", {}, colour / 127.5 - 1),
        ("onnx-embedding", {"mean": 10, "std": 2, "channels": "bgr"}, (colour[::-1] - 10) / 2),
    ]:
        model = recogniser(name, weights="model.onnx", **options)
        np.testing.assert_allclose(model.embed(drawn_face)[0], expected, rtol=1e-3, atol=1e-4)
    assert np.isnan(model.embed(np.zeros_like(drawn_face))).all()


def test_an_onnx_model_that_cannot_work_is_refused():
    onnx_model(np.eye(3), (1, 3, 112, 96))
    Path("text.onnx").write_text("text")
    for name, options, message in [
        ("onnx-embedding", {"weights": "model.onnx"}, "mean: Field required"),
        ("sface", {}, "Add --set weights=FILE"),
        ("sface", {"weights": "model.onnx"}, "not a square"),
        ("sface", {"weights": "text.onnx"}, "cannot load text.onnx"),
    ]:
        with pytest.raises(UserError, match=message):
            recogniser(name, **options)
