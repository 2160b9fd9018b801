"""The bundled dataset adapters."""

from pad_bench.api import DatasetSpec, hookimpl

BUILT_IN = {
    "demo": ("demo:Demo", "Simulated attacks on drawn faces, generated on first use"),
    "demo-morphs": ("demo:DemoMorphs", "Simulated morphs of drawn faces, generated on first use"),
}
ON_DISK = {
    "manifest": ("manifest:Manifest", "Your own stills, videos or frame folders, in a CSV file"),
    "siw-mv2": ("siw_mv2:SiwMv2", "SiW-Mv2: 14 species, licensed by Michigan State University"),
    "smdd": ("smdd:Smdd", "SMDD: synthetic faces and morphs, for training"),
    "london": ("london:London", "Face Research Lab London Set: the next three's bona fides"),
    "frll-morphs": ("london:FrllMorphs", "FRLL-Morphs: five morphing methods"),
    "mad22": ("london:Mad22", "MAD22, of SYN-MAD 2022: five morphing methods"),
    "mordiff": ("london:MorDiff", "MorDIFF: diffusion morphs"),
    "feret-morphs": ("feret_frgc:FeretMorphs", "FERET-Morphs: three methods; reported withdrawn"),
    "frgc-morphs": ("feret_frgc:FrgcMorphs", "FRGC-Morphs: three methods; reported withdrawn"),
}


@hookimpl
def padbench_datasets() -> list[DatasetSpec]:
    return [
        DatasetSpec(name, summary, f"{__name__}.{code}", built_in=name in BUILT_IN)
        for name, (code, summary) in (BUILT_IN | ON_DISK).items()
    ]
