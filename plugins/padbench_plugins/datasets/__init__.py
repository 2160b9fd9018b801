"""The bundled dataset adapters."""

from collections.abc import Iterator

from pad_bench.api import DatasetSpec, hookimpl

BUILT_IN = {
    "demo": ("demo:Demo", "Simulated attacks on drawn faces"),
    "demo-morphs": ("demo:DemoMorphs", "Simulated morphs of drawn faces"),
}
# The code, the summary, and how to obtain it.
ON_DISK = {
    "manifest": (
        "manifest:Manifest",
        "Your own stills, videos or frame folders, in a CSV file",
        "",
    ),
    "siw-mv2": (
        "siw_mv2:SiwMv2",
        "SiW-Mv2: 1,700 videos, 14 species",
        "Sign Michigan State University's release agreement",
    ),
    "oulu-npu": (
        "oulu_npu:OuluNpu",
        "OULU-NPU: 4,950 videos from six phones",
        "Ask the University of Oulu for a licence",
    ),
    "casia-fasd": (
        "casia_fasd:CasiaFasd",
        "CASIA-FASD: 600 videos of three qualities",
        "Ask CASIA's CBSR for its agreement",
    ),
    "replay-attack": (
        "replay_attack:ReplayAttack",
        "Replay-Attack: 1,200 videos",
        "Ask the Idiap Research Institute for a licence",
    ),
    "msu-mfsd": (
        "msu_mfsd:MsuMfsd",
        "MSU-MFSD: 280 videos",
        "Ask Michigan State University; join the archive's parts",
    ),
    "celeba-spoof": (
        "celeba_spoof:CelebaSpoof",
        "CelebA-Spoof: 561,575 stills, 10 species",
        "Download by way of github.com/ZhangYuanhan-AI/CelebA-Spoof",
    ),
    "nuaa": (
        "nuaa:Nuaa",
        "NUAA: 12,614 stills, prints only",
        "Download the raw edition from Nanjing University of Aeronautics and Astronautics",
    ),
    "smdd": (
        "smdd:Smdd",
        "SMDD: synthetic faces and morphs, for training",
        "Request it by way of its repository at github.com/naserdamer",
    ),
    "london": (
        "london:London",
        "Face Research Lab London Set: the next three's bona fides",
        "Download figshare record 5047666",
    ),
    "frll-morphs": (
        "london:FrllMorphs",
        "FRLL-Morphs: five morphing methods",
        "Download Zenodo record 4415159",
    ),
    "mad22": (
        "london:Mad22",
        "MAD22, of SYN-MAD 2022: five morphing methods",
        "Request it by way of github.com/marcohuber/SYN-MAD-2022",
    ),
    "mordiff": (
        "london:MorDiff",
        "MorDIFF: diffusion morphs",
        "Request it by way of github.com/naserdamer/MorDIFF",
    ),
    "feret-morphs": (
        "feret_frgc:FeretMorphs",
        "FERET-Morphs: three methods",
        "Zenodo record 4415202, reported withdrawn",
    ),
    "frgc-morphs": (
        "feret_frgc:FrgcMorphs",
        "FRGC-Morphs: three methods",
        "Zenodo record 4415270, reported withdrawn",
    ),
}


@hookimpl
def padbench_datasets() -> Iterator[DatasetSpec]:
    for name, (code, summary) in BUILT_IN.items():
        yield DatasetSpec(name, summary, f"{__name__}.{code}", built_in=True)
    for name, (code, summary, obtain) in ON_DISK.items():
        yield DatasetSpec(name, summary, f"{__name__}.{code}", obtain=obtain)
