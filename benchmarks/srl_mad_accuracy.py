"""SRL-MAD on morphs of the Face Research Lab London Set, over five splits of its 102 people.

Target: a mean EER of at most 22% on full-frame morphs, and no run with an AUC below 50% there.

Each split trains on 51 people's neutral and smiling photos. It tests the others' neutral photos
against morphs of two of them of one gender. Both classes share the crop, the resize and JPEG 95.
"""

import argparse
import io
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

import pad_bench
from harness import InMemory, context
from pad_bench.data.faces import resize, square_around
from pad_bench.simulation.landmarks import photo_sitters
from pad_bench.simulation.morph_dataset import look_alikes
from pad_bench.simulation.morphing import morphs
from pad_bench.training.device import describe, pick_device
from padbench_plugins.srl_mad.detector import SrlMad
from padbench_plugins.srl_mad.options import SrlMadOptions

FORMS = {
    "default": {},
    "literal": {"projection": "free"},
    "mean": {"projection": "mean"},
    "mean, Hann": {"projection": "mean", "window": "hann"},
}
CROP = SrlMadOptions().crop()


def prepared(image, face):
    file = io.BytesIO()
    resize(square_around(image, face, CROP.scale), CROP).save(file, "JPEG", quality=95)
    return np.asarray(Image.open(file))


def morphed(pair):
    made = morphs(*(sitter.marked() for sitter in pair))
    return {species: prepared(image, pair[0].face) for species, image in made.items()}


def one_split(sitters, photos, gender, seed, device, folder):
    trains = set(np.random.default_rng(seed).permutation(sorted(gender))[:51])
    train = InMemory([p for s, p in zip(sitters, photos, strict=True) if s.subject in trains])
    tested = [
        i for i, s in enumerate(sitters) if s.subject not in trains and s.landmarks is not None
    ]
    groups = [
        [sitters[i] for i in tested if gender[sitters[i].subject] == g]
        for g in sorted(set(gender.values()))
    ]
    with ThreadPool(2) as pool:
        made = pool.map(morphed, [pair for group in groups for pair in look_alikes(group)])
    test = [("", photos[i]) for i in tested] + [item for images in made for item in images.items()]
    scores = pd.DataFrame({"attack": [species for species, _ in test]})
    scores["label"] = np.where(scores["attack"] == "", "bonafide", "morph")
    for form, changes in FORMS.items():
        detector, said = SrlMad(SrlMadOptions(**changes)), []
        job = context(device, folder, seed, say=said.append)
        detector.fit(train, train, job)
        scores["score"] = np.concatenate([detector.score(image[None], job) for _, image in test])
        scores.to_csv(folder / "scores.csv", index=False)
        rows = pad_bench.evaluate(folder / "scores.csv", resamples=0)
        rows = rows[rows["metric"].isin(["eer", "auc"]) & ~rows["attack"].isin(["all", "mean"])]
        eer = rows.query("attack == 'full-frame' and metric == 'eer'")["value"].item()
        print(f"seed {seed}, {len(made)} pairs, {form}: {eer:.1%}.", *said, flush=True)
        yield rows.assign(form=form)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path, help="with .tem landmarks and london_info.csv")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    device, sitters = pick_device(args.device), photo_sitters(args.london, "name")
    info = pd.read_csv(args.london / "london_info.csv", dtype=str)
    gender = dict(zip(info["face_id"], info["face_gender"], strict=True))
    photos = [prepared(sitter.load(), sitter.face) for sitter in sitters]
    with TemporaryDirectory() as folder:
        splits = (
            one_split(sitters, photos, gender, seed, device, Path(folder)) for seed in range(5)
        )
        rows = pd.concat(part for split in splits for part in split)
    eer, auc = (
        rows[rows["metric"] == m].groupby(["form", "attack"])["value"] for m in ("eer", "auc")
    )
    print(
        f"\nEER in %, mean and SD over the splits, on {describe(device)}; runs with AUC below 50%"
    )
    table = (100 * eer.agg(["mean", "std"])).assign(inverted=auc.agg(lambda v: (v < 0.5).sum()))
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
