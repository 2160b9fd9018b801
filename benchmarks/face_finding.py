"""How often the face is found, by condition and group, against MTCNN on the picture as it is.

LONDON is the Face Research Lab London Set, with `neutral_front/` and `london_info.csv`. A face
counts as found if its box has an IoU of 0.5 with the unaltered photo's, and it is the right way up.

Targets: all 102 faces at 12% brightness, and at most 10% more time to prepare ordinary photos.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
import skimage.data
from PIL import Image, ImageDraw, ImageFilter

from pad_bench.api import Box, Crop, Sample
from pad_bench.media.digests import content_digests
from pad_bench.parallel import map_threads
from pad_bench.preprocessing import mtcnn
from pad_bench.preprocessing.ahead_of_time import crop_all
from pad_bench.preprocessing.boxes import overlap
from pad_bench.preprocessing.face_region import FaceLocation, turn_upright
from pad_bench.preprocessing.faces import find_faces

SIDE = 450
FACELESS = ["brick", "chelsea", "coffee", "coins", "grass", "gravel", "moon", "page", "rocket"]


def plain_faces(image):
    """MTCNN at 480 pixels, and at 1280 if that finds no certain face."""
    best = []
    for max_side, min_face in [(480, 48), (1280, 24)]:
        factor = max(1, max(image.size) / max_side)
        size = [round(side / factor) for side in image.size]
        faces = mtcnn.detect(image.resize(size, Image.Resampling.BILINEAR), min_face)
        faces = [face._replace(box=Box(*np.multiply(face.box, factor))) for face in faces]
        faces.sort(key=lambda face: -min(face.confidence, 0.9))
        if faces and (not best or faces[0].confidence > best[0].confidence):
            best = faces
        if best and best[0].confidence >= 0.9:
            break
    return best


def as_image(pixels):
    return Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8))


# A condition takes a photo and its face. It returns a picture and the face's true location in it.
def exposed(share, photo, face, noise=0):
    grain = np.random.default_rng(0).normal(0, noise, (SIDE, SIDE, 3))
    return as_image(np.asarray(photo, float) * share + grain), FaceLocation(face.box)


def with_lamp(photo, face):
    picture, location = exposed(0.12, photo, face)
    ImageDraw.Draw(picture).rectangle((0, 0, 80, 200), "white")
    return picture, location


def against_the_light(photo, face):
    x, y, width, height = face.box
    head = Image.new("L", photo.size)
    outline = (x - 0.2 * width, y - 0.3 * height, x + 1.2 * width, y + 1.15 * height)
    ImageDraw.Draw(head).ellipse(outline, 255)
    dark, location = exposed(0.12, photo, face)
    return Image.composite(dark, photo, head.filter(ImageFilter.GaussianBlur(4))), location


def framed(share, photo, face):
    x, y, width, height = face.box
    left, top = round(x + (1 - share) * width / 2), round(y + (1 - share) * height / 2)
    picture = photo.crop((left, top, left + round(share * width), top + round(share * height)))
    return picture, FaceLocation(Box(x - left, y - top, width, height))


def turned(turns, photo, face, share=1):
    picture, _ = exposed(share, photo, face)
    picture, box = turn_upright(picture, FaceLocation(face.box, turns))
    return picture, FaceLocation(box, -turns % 4)


def beside_bystander(condition, photo, face):
    """The bystander is the same person, well lit, upright and half as large."""
    subject, location = condition(photo, face)
    picture = Image.new("RGB", (SIDE * 3 // 2, SIDE), "grey")
    picture.paste(subject)
    picture.paste(photo.resize((SIDE // 2, SIDE // 2)), (SIDE, 50))
    return picture, location


def masked(bridge_shown, photo, face):
    x, y, width, height = face.box
    eyes, nose_tip = face.landmarks[:2, 1].mean(), face.landmarks[2, 1]
    top = eyes + bridge_shown * (nose_tip - eyes)
    outline = [(0, 0.12), (0.5, 0), (1, 0.12), (0.97, 0.6), (0.7, 1), (0.3, 1), (0.03, 0.6)]
    picture = photo.copy()
    points = [(x + across * width, top + down * (y + height - top)) for across, down in outline]
    ImageDraw.Draw(picture).polygon(points, "#dde3e0")
    return picture, FaceLocation(face.box)


CONDITIONS = {
    **{
        f"{percent}% brightness": partial(exposed, percent / 100) for percent in (100, 25, 12, 6, 3)
    },
    "12% with noise of 3 levels": partial(exposed, 0.12, noise=3),
    "12% with a lamp in view": with_lamp,
    "12% against the light": against_the_light,
    "200% brightness, clipped": partial(exposed, 2),
    "the face fills the frame": partial(framed, 1),
    "the frame shows 75% of each side": partial(framed, 0.75),
    "turned left": partial(turned, 1),
    "turned right": partial(turned, 3),
    "upside down": partial(turned, 2),
    "turned left at 12%": partial(turned, 1, share=0.12),
    "12% beside a bystander": partial(beside_bystander, partial(exposed, 0.12)),
    "turned left beside a bystander": partial(beside_bystander, partial(turned, 1)),
    "upside down beside a bystander": partial(beside_bystander, partial(turned, 2)),
    "a drawn mask over the nose": partial(masked, 0.5),
    "a drawn mask up to the eyes": partial(masked, 0.1),
}


def off_centre(photo):
    picture = Image.new("RGB", (1280, 720), "lightgrey")
    picture.paste(photo.resize((600, 600)), (40, 120))
    return picture


FRAMINGS = {
    "studio portrait, 1350 x 1350": lambda photo: photo,
    "selfie, 480 x 640": lambda photo: photo.crop((330, 200, 1020, 1120)).resize((480, 640)),
    "tilted webcam frame, 640 x 480": lambda photo: (
        photo.crop((0, 170, 1350, 1182)).resize((320, 240)).resize((640, 480)).rotate(10)
    ),
    "face far off centre, 1280 x 720": off_centre,
}


def is_found(finder, picture, truth):
    faces = finder(picture)
    if not faces or faces[0].quarter_turns != truth.quarter_turns:
        return False
    return overlap(faces[0].box, truth.box) >= 0.5


def found_by_both(condition, portrait):
    picture, truth = condition(*portrait)
    return [is_found(finder, picture, truth) for finder in (find_faces, plain_faces)]


def print_rates(london):
    people = pd.read_csv(london / "london_info.csv", dtype=str).set_index("face_id")
    files = sorted(london.glob("neutral_front/*.jpg"))
    groups = [people.face_eth[file.name[:3]].split("/")[0] for file in files]
    photos = [Image.open(file).resize((SIDE, SIDE), Image.Resampling.LANCZOS) for file in files]
    portraits = [(photo, plain_faces(photo)[0]) for photo in photos]
    rows = {"people": pd.Series(groups).value_counts().to_dict() | {"all": len(groups)}}
    for name, condition in CONDITIONS.items():
        found = map_threads(name, partial(found_by_both, condition), portraits, transient=True)
        counts = pd.DataFrame(found).groupby(groups).sum()
        counts.loc["all"] = counts.sum()
        rows[name] = {group: f"{ours} ({plain})" for group, (ours, plain) in counts.iterrows()}
    print(pd.DataFrame(rows).T.to_markdown())


def print_false_faces():
    pictures = []
    for name in FACELESS:
        whole = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
        width, height = whole.width // 2, whole.height // 2
        quarters = [
            whole.crop((x, y, x + width, y + height)) for x in (0, width) for y in (0, height)
        ]
        for picture in [whole, *quarters]:
            pictures += [picture, as_image(np.asarray(picture) * 0.12)]
    for name, finder in [("padbench", find_faces), ("plain", plain_faces)]:
        start = time.process_time()
        count = sum(bool(finder(picture)) for picture in pictures)
        seconds = (time.process_time() - start) / len(pictures)
        print(
            f"{name}: a face in {count} of {len(pictures)} faceless pictures, {seconds:.2f} s each"
        )


def seconds_to_prepare(samples, finder):
    with (
        TemporaryDirectory() as cache,
        patch.dict(os.environ, PADBENCH_CACHE=cache),
        patch("pad_bench.preprocessing.crop_sample.find_faces", finder),
    ):
        start = time.process_time()
        crop_all(samples, content_digests(samples, quietly=True), Crop(), 1)
        return time.process_time() - start


def print_cost(london):
    for name, framing in FRAMINGS.items():
        with TemporaryDirectory() as folder:
            samples = []
            for file in sorted(london.glob("neutral_front/*.jpg")):
                framing(Image.open(file)).save(Path(folder, file.name), quality=85)
                samples.append(Sample(file.name, Path(folder, file.name)))
            rounds = [
                [seconds_to_prepare(samples, finder) for finder in (find_faces, plain_faces)]
                for _ in range(5)
            ]
        ours, plain = 1000 * np.median(rounds, axis=0) / len(samples)
        print(f"{name}: {ours:.0f} ms of CPU against {plain:.0f} ms, a ratio of {ours / plain:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=Path)
    london = parser.parse_args().london
    print_rates(london)
    print_false_faces()
    print_cost(london)


if __name__ == "__main__":
    main()
