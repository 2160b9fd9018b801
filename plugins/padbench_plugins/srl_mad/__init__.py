"""SRL-MAD: one-class morph detection from residual spectra. docs/srl-mad.md gives the recipe."""

from pad_bench.api import DetectorSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    summary = "SRL-MAD (padbench variant): one-class, on residual Fourier rings"
    code, options = f"{__name__}.detector:SrlMad", f"{__name__}.options:SrlMadOptions"
    return [DetectorSpec("srl-mad", summary, code, "one-class", options=options)]
