"""TACL: token-wise asymmetric contrastive learning. docs/tacl.md gives the recipe."""

from pad_bench.api import DetectorSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    summary = "Token-wise asymmetric contrastive learning on a ViT"
    options = f"{__name__}.options:TaclOptions"
    return [DetectorSpec("tacl", summary, f"{__name__}.detector:Tacl", options=options)]
