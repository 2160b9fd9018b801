"""A picture of some crops of each class, to see at a glance whether cropping went wrong."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from pad_bench.api import Pixels
from pad_bench.storage import atomically

TILE, GAP, CAPTION, COLUMNS = 96, 4, 22, 12


def write_contact_sheet(rows: Mapping[str, Pixels], file: Path) -> None:
    """One row of up to COLUMNS images under each caption."""
    height = CAPTION + TILE + GAP
    sheet = Image.new("RGB", (COLUMNS * (TILE + GAP) + GAP, len(rows) * height + GAP), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for row, (caption, images) in enumerate(rows.items()):
        pen.text((GAP, row * height + GAP), caption, "black", font)
        for column, image in enumerate(images):
            place = GAP + column * (TILE + GAP), row * height + CAPTION
            sheet.paste(Image.fromarray(image).resize((TILE, TILE)), place)
    with atomically(file) as partial:
        sheet.save(partial)
