"""What `cross-morph`'s equalising leaves of a difference in resolution, with no morph at all.

The London Set's neutral photos are scored by sharpness against the same photos saved at 520
pixels. An AUC of 0.5 is right.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from scipy.stats import mannwhitneyu

from pad_bench.api import Crop, Sample
from pad_bench.media.digests import content_digests
from pad_bench.planning.protocols import find_protocol
from pad_bench.preprocessing.equalising import Equalising
from pad_bench.preprocessing.face_sizes import common_face_size
from pad_bench.preprocessing.pipeline import InputPipeline
from pad_bench.preprocessing.settings import Preprocessing
from pad_bench.registry import Registry

CROP = Crop(500, 1.2, "area")
RADIUS = np.hypot(*np.meshgrid(np.fft.rfftfreq(500), np.fft.fftfreq(500)))
SAVED = {
    "Lanczos, 95": (Image.Resampling.LANCZOS, 95),
    "bilinear, 75": (Image.Resampling.BILINEAR, 75),
}


def auc(samples, pipeline):
    frames, blur = pipeline.cached_frames(pipeline.prepare(samples)), []
    for index in range(len(frames)):
        grey = frames.read([index])[0].mean(2)
        logs = np.log1p(
            np.abs(np.fft.rfft2((grey - grey.mean()) * np.outer(*[np.hanning(500)] * 2)))
        )
        blur.append(-logs[(RADIUS > 1 / 3) & (RADIUS < 1 / 2)].mean())
    small, large = np.array(blur)[frames.is_attack], np.array(blur)[~frames.is_attack]
    return mannwhitneyu(small, large).statistic / (len(small) * len(large))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    photos = sorted((parser.parse_args().london / "neutral_front").rglob("*.jpg"))
    rule = find_protocol(Registry(), "cross-morph").equalise
    with TemporaryDirectory() as folder:
        os.environ["PADBENCH_CACHE"] = folder
        for name, (resampling, quality) in SAVED.items():
            samples = [Sample(photo.name, photo) for photo in photos]
            for photo in photos:
                file = Path(folder, f"{quality}-{photo.name}")
                Image.open(photo).resize((520, 520), resampling).save(file, quality=quality)
                samples.append(Sample(file.name, file, "small"))
            digests = content_digests(samples)
            pipeline = InputPipeline(Preprocessing(CROP, 1), digests)
            found = {"as distributed": auc(samples, pipeline)}
            for share in (1, 0.75, rule.share):
                to = Equalising(common_face_size([samples], pipeline.cache, share), rule.quality)
                equalised = InputPipeline(Preprocessing(CROP, 1, to), digests)
                found[f"share {share}"] = auc(samples, equalised)
            print(f"{name}:", ", ".join(f"{key} {value:.2f}" for key, value in found.items()))


if __name__ == "__main__":
    main()
