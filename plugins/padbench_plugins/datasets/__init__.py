"""The bundled dataset adapters."""

from pad_bench.api import DatasetSpec, hookimpl


@hookimpl
def padbench_datasets() -> list[DatasetSpec]:
    return [
        DatasetSpec(
            "demo",
            "Simulated attacks on drawn faces, generated on first use",
            f"{__name__}.demo:Demo",
            built_in=True,
        ),
        DatasetSpec(
            "manifest",
            "Your own stills, videos or frame folders, listed in a CSV file",
            f"{__name__}.manifest:Manifest",
        ),
        DatasetSpec(
            "siw-mv2",
            "SiW-Mv2: 14 species, licensed by Michigan State University",
            f"{__name__}.siw_mv2:SiwMv2",
        ),
    ]
