"""Explains the terms that pages use, so that a page can be read without the manual."""

import re

COLUMN_HINTS = {
    "APCER": "attacks accepted",
    "MACER": "morphs accepted",
    "BPCER": "bona fide rejected",
    "ACER": "mean of both errors",
    "HTER": "mean of both errors",
    "EER": "equal error rate",
    "AUC": "higher is better",
    "seed SD": "spread over trainings",
    "oracle": "tuned on the test set",
    "above oracle": "in points",
    "as is": "files as distributed",
    "above as is": "in points",
    "input": "what it looks at",
    "no score": "% of samples",
    "size": "in parameters",
    "fit": "one training",
}
"""A few words to print below a column's title."""

TERMS = {
    "bona fide": "A real person who shows their own face, with no attack.",
    "morph": "A face image that blends two people, so that it can pass as either of them.",
    "accomplice": "The person who applies for a document with a morph, which favours their face.",
    "criminal": "The other person in a morph, who then uses the document.",
    "APCER": (
        "Attack presentation classification error rate: the share of attacks that are accepted as "
        "bona fide. Lower is better. A pooled APCER counts all kinds of attack together."
    ),
    "MACER": (
        "Morphing attack classification error rate: the share of morphs that are accepted as bona "
        "fide. Lower is better."
    ),
    "BPCER": (
        "Bona fide presentation classification error rate: the share of bona fide samples that are "
        "rejected as attacks. Lower is better."
    ),
    "ACER": (
        "Average classification error rate: the mean of the share of one kind of attack that is "
        "accepted and the share of bona fide samples that are rejected. Lower is better, and "
        "guessing gives 50%."
    ),
    "HTER": (
        "Half total error rate: the mean of the share of all attacks that are accepted and the "
        "share of bona fide samples that are rejected. Lower is better, and guessing gives 50%."
    ),
    "EER": (
        "Equal error rate: the error rate at the threshold where attacks and bona fide samples are "
        "misjudged equally often. That threshold is found on the test set, so a system in service "
        "would not know it. Lower is better, and guessing gives 50%."
    ),
    "AUC": (
        "Area under the ROC curve: how often an attack looks more suspect than a bona fide sample. "
        "Higher is better, and guessing gives 50%."
    ),
    "APNRR": "Attack presentation non-response rate: the share of attacks that got no score.",
    "BPNRR": "Bona fide presentation non-response rate: the share of them that got no score.",
    "DET": (
        "A detection error trade-off curve shows both error rates at every possible threshold. "
        "Closer to the lower left is better."
    ),
    "threshold": (
        "The score that divides accepted samples from rejected ones. Moving it trades one kind of "
        "error for the other."
    ),
    "headline": "The one figure by which a test ranks detectors. This page opens with it.",
    "interval": (
        "The range in which the rate for other, similar people probably lies, with 95% confidence. "
        "In a drawing, the dot is the measured rate and the line is its interval."
    ),
    "significantly": (
        "A difference is significant if it is too large to put down to the luck of who was tested, "
        "at 95% confidence."
    ),
    "rank": (
        "1 plus the number of detectors that are significantly better. Detectors are tied if "
        "equally many are better than each."
    ),
    "dev set": (
        "The development samples, which are kept out of both training and testing. The threshold "
        "is fixed on them, before the test."
    ),
    "fold": (
        "One division of the data into samples for training and for testing. The detector is "
        "trained anew for each fold."
    ),
    "unseen": "An unseen attack or setting is tested, but was no part of the training.",
    "seed": (
        "The number that fixes the randomness of one training. Rates are means over the seeds, and "
        "seed SD is their standard deviation."
    ),
    "oracle": (
        "The result with the threshold tuned on the test set itself, as many papers report it. It "
        "is optimistic. The points above it are the cost of fixing the threshold beforehand."
    ),
    "as is": (
        "The result on the files as they are distributed, which papers report. There, resolution "
        "or compression alone can reveal the class, so the ranked result makes both equal."
    ),
    "no score": "The detector gave no answer for a sample, usually because no face was found.",
    "shortcut": (
        "A cue that gives the attacks away without being part of them, such as the image size or "
        "the background. A detector that learns it will fail on other data."
    ),
    "floor": (
        "The result of the best cue that is not the attack, used on its own. A detector must beat "
        "it to show that it detects attacks."
    ),
    "set apart": "A run that cannot be compared fairly with the others, and so has no rank.",
    "preset": "A set of a detector's options: paper is the full recipe, and quick a small one.",
}


def terms_used_in(text: str) -> dict[str, str]:
    return {
        term: meaning
        for term, meaning in TERMS.items()
        if re.search(rf"\b{term}s?\b", text, re.IGNORECASE)
    }
