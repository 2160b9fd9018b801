"""Turns an ONNX model's output into scores, and refuses one that is not what was declared."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from pad_bench.api import Scores, UserError
from padbench_plugins.baselines.onnx_options import OnnxOptions

MIN_FLAT_MAP_VALUES = 16
"""A flat output with fewer values than a 4 x 4 map is taken for a list of classes."""
PROBABILITY_TOLERANCE = 1e-3
"""How far rounding may take a probability outside 0 to 1, even in half precision."""

Output = NDArray[np.float64]
"""A model's output, with one entry for each image along the first axis."""


def scores_from(output: Output, options: OnnxOptions) -> Scores:
    """Return one score for each image. Higher means attack."""
    values = _class_values(output, options)
    if options.bona_fide_output is not None:
        return -_class_scores(values, options.bona_fide_output, options)
    assert options.attack_output is not None  # the options require one of the two
    return _class_scores(values, options.attack_output, options)


def looks_like_softmax(output: Output) -> bool:
    """Return whether each image has several values that are positive and add up to 1."""
    values = output.reshape(len(output), -1)
    add_up_to_one = np.allclose(values.sum(axis=1), 1, rtol=0, atol=1e-5)
    return values.shape[1] > 1 and add_up_to_one and bool((values >= 0).all())


def _class_values(output: Output, options: OnnxOptions) -> Output:
    """Return the output as (images, classes). A map becomes one class, with the map's mean."""
    lengths = [length for length in output.shape[1:] if length != 1]
    values = output.reshape(len(output), -1)
    gives = f"{options.model} gives {' x '.join(map(str, lengths or [1]))} values for an image"
    if len(lengths) > 2:
        raise UserError(
            f"{gives}, which is neither a list of classes nor one map. Pick another output with "
            "--set output=NAME, or export the model with a layer that reduces this one."
        )
    if options.values == "map":
        if looks_like_softmax(values):
            raise UserError(
                f"{gives}, which add up to 1, so the mean of such a map would never change. Use "
                "--set values=probabilities."
            )
        if len(lengths) < 2 and values.shape[1] < MIN_FLAT_MAP_VALUES:
            raise UserError(
                f"{gives}, which is too few for a map. Use --set values=logits or "
                "--set values=probabilities."
            )
        return np.asarray(values.mean(axis=1, keepdims=True))
    if len(lengths) == 2:
        raise UserError(
            f"{gives}, which is a map and not a list of classes. To score its mean, use "
            "--set values=map."
        )
    if options.values is None and values.shape[1] > 1:
        raise UserError(
            f"{gives}. Say what they are with --set values=logits, --set values=probabilities or "
            "--set values=map."
        )
    if options.values == "probabilities":
        _require_probabilities(values, options)
    return values


def _require_probabilities(values: Output, options: OnnxOptions) -> None:
    is_negative = values < -PROBABILITY_TOLERANCE
    is_above_one = values > 1 + PROBABILITY_TOLERANCE
    if is_negative.any():
        found = f"negative values, such as {values[is_negative][0]:.3g}"
    elif is_above_one.any():
        found = f"values above 1, such as {values[is_above_one][0]:.3g}"
    else:
        return
    raise UserError(
        f"{options.model} gives {found}, so they cannot be probabilities. For logits or log "
        "probabilities, use --set values=logits."
    )


def _class_scores(values: Output, column: int, options: OnnxOptions) -> Scores:
    """Return how strongly the values (images, classes) favour the class in one column.

    If the model gives one value, that is the score. If it gives several, the score is the class's
    log odds, which keep confident answers apart where probabilities would be tied.
    """
    value_count = values.shape[1]
    if options.values == "map" and column != 0:
        raise UserError(
            "A map gives one value, which is its mean. Use --set attack_output=0 if high values "
            "mean an attack, or else --set bona_fide_output=0."
        )
    if column >= value_count:
        raise UserError(f"{options.model} gives values 0 to {value_count - 1}, not {column}.")
    if value_count == 1:
        return values[:, 0]
    logits = values
    if options.values == "probabilities":
        logits = np.log(values.clip(np.finfo(float).tiny))
    other_logits = np.delete(logits, column, axis=1)
    return np.asarray(logits[:, column] - logsumexp(other_logits, axis=1))
