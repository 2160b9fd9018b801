import os
import sys

import platformdirs
import pytest
from hypothesis import HealthCheck, settings

from helpers import install, write_dataset

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["PADBENCH_DEVICE"] = "cpu"  # only the tests that are marked `gpu` name a GPU
os.environ["OMP_NUM_THREADS"] = "1"  # the tests themselves run in parallel
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("PADBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PADBENCH_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(platformdirs, "user_config_path", lambda name: tmp_path / "config")
    monkeypatch.delenv("PADBENCH_LOCATIONS", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _toy_plugin(tmp_path_factory):
    sys.path.append(str(install(tmp_path_factory.mktemp("site"), "toy_plugin")))


@pytest.fixture
def data(tmp_path):
    """A folder with a manifest of ready crops."""
    return write_dataset(tmp_path / "data")
