"""Draws a grid with some crops of each class, to show at a glance whether cropping went wrong."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from pad_bench.api import Pixels
from pad_bench.storage import atomically

COLUMNS = 12
"""The number of crops that fit in one row of the sheet."""
TILE_PIXELS = 96
GAP_PIXELS = 4
CAPTION_PIXELS = 22
FONT_SIZE = 14


def write_contact_sheet(rows: Mapping[str, Pixels], file: Path) -> None:
    """Write a picture with a row for each item of `rows`: a caption and up to `COLUMNS` crops."""
    column_width = TILE_PIXELS + GAP_PIXELS
    row_height = CAPTION_PIXELS + TILE_PIXELS + GAP_PIXELS
    size = (COLUMNS * column_width + GAP_PIXELS, len(rows) * row_height + GAP_PIXELS)
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(FONT_SIZE)
    for row, (caption, images) in enumerate(rows.items()):
        top = row * row_height
        draw.text((GAP_PIXELS, top + GAP_PIXELS), caption, "black", font)
        for column, image in enumerate(images):
            tile = Image.fromarray(image).resize((TILE_PIXELS, TILE_PIXELS))
            sheet.paste(tile, (GAP_PIXELS + column * column_width, top + CAPTION_PIXELS))
    with atomically(file) as partial:
        sheet.save(partial)
