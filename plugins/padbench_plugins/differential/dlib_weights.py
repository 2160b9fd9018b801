"""Finds or downloads the two files of dlib's recogniser, which their maker has put under CC0."""

import bz2
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from pad_bench.api import UserError
from pad_bench.datasets import download_folder

URL = "http://dlib.net/files/"
NETWORK = "dlib_face_recognition_resnet_model_v1.dat"
LANDMARKS = "shape_predictor_5_face_landmarks.dat"
"""The five-point model. The 68-point one is never used, as it may not be used commercially."""

CHECKSUMS = {
    NETWORK: "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
    LANDMARKS: "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
}
"""The SHA-256 of each unpacked file."""

MAX_BYTES = 30_000_000


def checked_file(name: str, folder: Path | None) -> Path:
    """Return a file from the user's folder, or else from the cache, where it is downloaded once."""
    if folder is None:
        file = download_folder("dlib") / name
        if not _is_intact(file, name):
            _download(name, file)
        return file
    if not (folder / name).is_file():
        raise UserError(
            f"{folder} is no folder with {name}. Download {URL}{name}.bz2, and unpack it there."
        )
    if not _is_intact(folder / name, name):
        raise UserError(f"{folder / name} has the wrong SHA-256. Unpack {URL}{name}.bz2 again.")
    return folder / name


def _is_intact(file: Path, name: str) -> bool:
    return file.is_file() and pooch.file_hash(str(file), "sha256") == CHECKSUMS[name]


def _download(name: str, file: Path) -> None:
    remedy = (
        f"Fetch and unpack {NETWORK}.bz2 and {LANDMARKS}.bz2 from {URL}, and name their folder "
        "with --set weights=FOLDER."
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=file.parent) as scratch:
        packed, unpacked = Path(scratch, "packed"), Path(scratch, name)
        try:
            pooch.HTTPDownloader()(f"{URL}{name}.bz2", packed, None)
            with bz2.open(packed) as stream:
                unpacked.write_bytes(stream.read(MAX_BYTES))
        except (OSError, EOFError) as error:
            raise UserError(f"Cannot download {name} ({type(error).__name__}). {remedy}") from error
        if not _is_intact(unpacked, name):
            raise UserError(f"The download of {name} has the wrong SHA-256. {remedy}")
        unpacked.replace(file)
