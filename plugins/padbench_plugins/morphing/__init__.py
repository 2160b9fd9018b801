"""Registers the morph detectors that the SRL-MAD paper compares against.

docs/morph-methods.md has their recipes, and says where they differ from the papers. One more of
them, PW-MAD, is the baseline `pixel-wise`.
"""

from pad_bench.api import DetectorSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    return [
        DetectorSpec(
            "spl-mad",
            "One-class: SPL-MAD's self-paced autoencoder",
            f"{__name__}.spl_mad:SplMad",
            options=f"{__name__}.options.spl_mad:SplMadOptions",
            learning="one-class",
        ),
        DetectorSpec(
            "mad-ddpm",
            "One-class: MAD-DDPM's diffusion denoisers",
            f"{__name__}.mad_ddpm.detector:MadDdpm",
            options=f"{__name__}.mad_ddpm.options:MadDdpmOptions",
            learning="one-class",
        ),
        DetectorSpec(
            "selfmad",
            "One-class: SelfMAD's classifier of pseudo-morphs",
            f"{__name__}.selfmad:SelfMad",
            options=f"{__name__}.options.selfmad:SelfMadOptions",
            learning="one-class",
        ),
        DetectorSpec(
            "selfmad-pp",
            "One-class: SelfMAD++, with CLIP and segmentation",
            f"{__name__}.selfmad_pp.detector:SelfMadPlusPlus",
            options=f"{__name__}.selfmad_pp.options:SelfMadPlusPlusOptions",
            learning="one-class",
        ),
        DetectorSpec(
            "madation",
            "MADation: CLIP with LoRA and a linear head",
            f"{__name__}.madation:Madation",
            options=f"{__name__}.options.madation:MadationOptions",
        ),
        DetectorSpec(
            "mixfacenet",
            "MixFaceNet-MAD: a small face network from scratch",
            f"{__name__}.mixfacenet:MixFaceNetMad",
            options=f"{__name__}.options.mixfacenet:MixFaceNetOptions",
        ),
    ]
