"""Registers the bundled dataset adapters. Each is imported only when it is first used."""

from collections.abc import Iterator

from pad_bench.api import DatasetSpec, hookimpl


@hookimpl
def padbench_datasets() -> Iterator[DatasetSpec]:
    yield DatasetSpec(
        name="demo",
        summary="Simulated attacks on drawn faces",
        code=f"{__name__}.demo:Demo",
        built_in=True,
    )
    yield DatasetSpec(
        name="demo-morphs",
        summary="Simulated morphs of drawn faces",
        code=f"{__name__}.demo:DemoMorphs",
        built_in=True,
    )
    yield DatasetSpec(
        name="manifest",
        summary="Your own stills and videos, in a CSV file or in class folders",
        code=f"{__name__}.manifest:Manifest",
    )
    yield DatasetSpec(
        name="siw-mv2",
        summary="SiW-Mv2: 1,700 videos, 14 species",
        code=f"{__name__}.siw_mv2:SiwMv2",
        obtain="Sign Michigan State University's release agreement",
    )
    yield DatasetSpec(
        name="oulu-npu",
        summary="OULU-NPU: 4,950 videos from six phones",
        code=f"{__name__}.oulu_npu:OuluNpu",
        obtain="Ask the University of Oulu for a licence",
    )
    yield DatasetSpec(
        name="casia-fasd",
        summary="CASIA-FASD: 600 videos of three qualities",
        code=f"{__name__}.casia_fasd:CasiaFasd",
        obtain="Ask CASIA's CBSR for its agreement",
    )
    yield DatasetSpec(
        name="replay-attack",
        summary="Replay-Attack: 1,200 videos",
        code=f"{__name__}.replay_attack:ReplayAttack",
        obtain="Ask the Idiap Research Institute for a licence",
    )
    yield DatasetSpec(
        name="msu-mfsd",
        summary="MSU-MFSD: 280 videos",
        code=f"{__name__}.msu_mfsd:MsuMfsd",
        obtain="Ask Michigan State University; join the archive's parts",
    )
    yield DatasetSpec(
        name="celeba-spoof",
        summary="CelebA-Spoof: 561,575 stills, 10 species",
        code=f"{__name__}.celeba_spoof:CelebaSpoof",
        obtain="Download through github.com/ZhangYuanhan-AI/CelebA-Spoof",
    )
    yield DatasetSpec(
        name="nuaa",
        summary="NUAA: 12,614 stills, prints only",
        code=f"{__name__}.nuaa:Nuaa",
        obtain="Download the raw edition from Nanjing University of Aeronautics and Astronautics",
    )
    yield DatasetSpec(
        name="smdd",
        summary="SMDD: synthetic faces and morphs, for training",
        code=f"{__name__}.smdd:Smdd",
        obtain="Request it through its repository at github.com/naserdamer",
    )
    yield DatasetSpec(
        name="london",
        summary="Face Research Lab London Set: bona fides for morph sets",
        code=f"{__name__}.london:London",
        obtain="Download figshare record 5047666",
    )
    yield DatasetSpec(
        name="frll-morphs",
        summary="FRLL-Morphs: five morphing methods",
        code=f"{__name__}.london:FrllMorphs",
        obtain="Download Zenodo record 4415159",
    )
    yield DatasetSpec(
        name="mad22",
        summary="MAD22, of SYN-MAD 2022: five morphing methods",
        code=f"{__name__}.london:Mad22",
        obtain="Request it through github.com/marcohuber/SYN-MAD-2022",
    )
    yield DatasetSpec(
        name="mordiff",
        summary="MorDIFF: diffusion morphs",
        code=f"{__name__}.london:MorDiff",
        obtain="Request it through github.com/naserdamer/MorDIFF",
    )
    yield DatasetSpec(
        name="feret-morphs",
        summary="FERET-Morphs: three methods",
        code=f"{__name__}.feret_frgc:FeretMorphs",
        obtain="Zenodo record 4415202, reported withdrawn",
    )
    yield DatasetSpec(
        name="frgc-morphs",
        summary="FRGC-Morphs: three methods",
        code=f"{__name__}.feret_frgc:FrgcMorphs",
        obtain="Zenodo record 4415270, reported withdrawn",
    )
