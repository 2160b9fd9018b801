"""Registers the spoofing detectors that the TACL paper compares against.

docs/spoofing-methods.md has their recipes, and says where they differ from the papers.
"""

from pad_bench.api import DetectorSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    return [
        DetectorSpec(
            "ssdg",
            "SSDG-R: bona fide faces alike in all domains",
            f"{__name__}.ssdg:Ssdg",
            options=f"{__name__}.options.ssdg:SsdgOptions",
        ),
        DetectorSpec(
            "sa-fas",
            "SA-FAS: separate domains, with aligned classifiers",
            f"{__name__}.sa_fas:SaFas",
            options=f"{__name__}.options.sa_fas:SaFasOptions",
        ),
        DetectorSpec(
            "divt",
            "DiVT-M: bona fide features at the origin",
            f"{__name__}.divt:Divt",
            options=f"{__name__}.options.divt:DivtOptions",
        ),
        DetectorSpec(
            "dgua-fas",
            "DGUA-FAS: DiVT-M with generated unknown attacks",
            f"{__name__}.dgua_fas:DguaFas",
            options=f"{__name__}.options.dgua_fas:DguaFasOptions",
        ),
        DetectorSpec(
            "srenet",
            "SRENet: spoof traces, spoof regions and depth",
            f"{__name__}.srenet.detector:Srenet",
            options=f"{__name__}.srenet.options:SrenetOptions",
        ),
    ]
