"""Converts HDR and wide-gamut pixels to sRGB, given the codes that their file declares.

The codes are those of ITU-T H.273, which video, HEIF, AVIF and PNG all use. The HDR formulas are
those of ITU-R BT.2100.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pad_bench.api import Pixels

PQ, HLG = 16, 18
"""The codes of the two HDR transfer functions."""
SDR_WHITE_NITS = 203
"""The luminance of diffuse white in HDR, by ITU-R BT.2408. It becomes sRGB's white."""
PQ_PEAK_NITS = 10_000
HLG_PEAK_NITS = 1_000
HLG_SYSTEM_GAMMA = 1.2
"""The exponent from scene light to display light, for a display of `HLG_PEAK_NITS`."""
PIXELS_PER_STRIP = 2**16
"""An image is converted in strips of this size, so that its floats need little memory."""

Chromaticity = tuple[float, float]
Floats = NDArray[np.float32]


class Gamut(NamedTuple):
    """The CIE (x, y) of a colour space's three primaries. Its white is D65."""

    name: str
    red: Chromaticity
    green: Chromaticity
    blue: Chromaticity


D65 = (0.3127, 0.3290)
SRGB_GAMUT = Gamut("sRGB", (0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
WIDE_GAMUTS = {
    9: Gamut("BT.2020", (0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    12: Gamut("Display P3", (0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
"""The gamuts that are converted, by their code. Those of older video are close to sRGB's."""


class ColourCodes(NamedTuple):
    """What a file declares about its colours."""

    primaries: int
    transfer: int

    @property
    def needs_conversion(self) -> bool:
        return self.primaries in WIDE_GAMUTS or self.transfer in (PQ, HLG)

    @property
    def gamut(self) -> Gamut:
        return WIDE_GAMUTS.get(self.primaries, SRGB_GAMUT)

    @property
    def name(self) -> str:
        """The name of the colour space, such as `sRGB` or `BT.2020 HLG`."""
        return self.gamut.name + {PQ: " PQ", HLG: " HLG"}.get(self.transfer, "")


def to_srgb(pixels: NDArray[np.uint8] | NDArray[np.uint16], codes: ColourCodes) -> Pixels:
    """Convert full-range RGB pixels. Whatever is brighter or purer than sRGB allows is clipped."""
    light_of_level = _decoding_table(codes.transfer, int(np.iinfo(pixels.dtype).max))
    to_xyz = _rgb_to_xyz(codes.gamut)
    to_linear_srgb = np.linalg.solve(_rgb_to_xyz(SRGB_GAMUT), to_xyz).astype(np.float32)
    luminance_weights = to_xyz[1].astype(np.float32)
    level_of_light = _encoding_table()

    stored = pixels.reshape(-1, 3)
    converted = np.empty(stored.shape, np.uint8)
    for start in range(0, len(stored), PIXELS_PER_STRIP):
        strip = slice(start, start + PIXELS_PER_STRIP)
        light = light_of_level.take(stored[strip])
        if codes.transfer == HLG:
            luminance = (light @ luminance_weights)[:, None]
            light *= HLG_PEAK_NITS / SDR_WHITE_NITS * luminance ** (HLG_SYSTEM_GAMMA - 1)
        light = (light @ to_linear_srgb.T).clip(0, 1)
        table_rows = (light * (len(level_of_light) - 1) + 0.5).astype(np.intp)
        converted[strip] = level_of_light.take(table_rows)
    return converted.reshape(pixels.shape)


@cache
def _decoding_table(transfer: int, max_level: int) -> Floats:
    """Return the linear light of each stored level.

    The light of sRGB's white is 1, except for HLG, whose levels give scene light from 0 to 1.
    """
    signal = np.arange(max_level + 1) / max_level
    if transfer == PQ:
        m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
        root = signal ** (1 / m2)
        nits = PQ_PEAK_NITS * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
        light = nits / SDR_WHITE_NITS
    elif transfer == HLG:
        a, b, c = 0.17883277, 0.28466892, 0.55991073
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    else:  # any SDR curve counts as sRGB's, as it does in files that need no conversion
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return np.asarray(light, np.float32)


@cache
def _encoding_table() -> NDArray[np.uint8]:
    """Return the sRGB level of 65,536 evenly spaced amounts of light, from black to white."""
    light = np.linspace(0, 1, 2**16)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.round(255 * signal).astype(np.uint8)


def _rgb_to_xyz(gamut: Gamut) -> NDArray[np.float64]:
    """Return the matrix from a gamut's linear RGB to CIE XYZ, in which white has Y = 1."""

    def xyz(x: float, y: float) -> list[float]:
        return [x / y, 1, (1 - x - y) / y]

    primaries = np.array([xyz(*gamut.red), xyz(*gamut.green), xyz(*gamut.blue)]).T
    return np.asarray(primaries * np.linalg.solve(primaries, xyz(*D65)), np.float64)
