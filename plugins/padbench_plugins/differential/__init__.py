"""Registers the face recognisers, and the detectors of pairs. See docs/differential.md."""

from pad_bench.api import DetectorSpec, RecogniserSpec, hookimpl


@hookimpl
def padbench_detectors() -> list[DetectorSpec]:
    return [
        DetectorSpec(
            "identity-distance",
            "Pairs: a face recogniser's distance between document and live photo",
            f"{__name__}.identity_distance:IdentityDistance",
            learning="frozen",
            deterministic=True,
            feature_cache="recogniser",
            uses_gpu=False,
            takes_pairs=True,
        ),
        DetectorSpec(
            "embedding-difference",
            "Pairs: an SVM on the difference of a face recogniser's embeddings",
            f"{__name__}.embedding_difference:EmbeddingDifference",
            deterministic=True,
            feature_cache="recogniser",
            uses_gpu=False,
            takes_pairs=True,
        ),
    ]


@hookimpl
def padbench_recognisers() -> list[RecogniserSpec]:
    onnx = f"{__name__}.onnx_recogniser"
    return [
        RecogniserSpec("dlib", "dlib's ResNet", f"{__name__}.dlib_recogniser:DlibRecogniser"),
        RecogniserSpec("onnx-embedding", "Any ONNX model; give its mean and std", f"{onnx}:Onnx"),
        RecogniserSpec("sface", "Your copy of OpenCV's SFace, as ONNX", f"{onnx}:SFace"),
        RecogniserSpec("arcface", "Your copy of InsightFace's ArcFace, as ONNX", f"{onnx}:ArcFace"),
    ]
