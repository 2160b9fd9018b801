"""SRL-MAD: one-class morph detection from residual spectra. docs/srl-mad.md gives the recipe."""

from pad_bench.api import DetectorSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    summary = "SRL-MAD (padbench variant): one-class, on residual Fourier rings"
    return [DetectorSpec("srl-mad", summary, f"{__name__}.detector:SrlMad", "one-class")]
