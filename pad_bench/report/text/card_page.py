"""Lays out the model card of an exported file, for `padbench export` and `evaluate FILE`."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from pad_bench.inference.export.card import ModelCard, Rate
from pad_bench.report.formats import Report
from pad_bench.report.page import Caption, Heading, Lines, Page, Table, hint
from pad_bench.report.text.cells import CellFormatter, count_out_of
from pad_bench.report.text.model_notes import model_notes

METRIC_LABELS = {
    "eer": "EER, at its own threshold",
    "apnrr": "attacks with no score",
    "bpnrr": "bona fide with no score",
}


def card_report(card: ModelCard, file: Path) -> Report:
    """Return the card as a page, and as one tidy row for each of its rates."""
    formatter = CellFormatter(digits=1, morphs=False)
    people = f" of {card.tested_people:,} people" if card.tested_people else ""
    warnings = ["INCOMPLETE: the run had only a part of its data."] if card.incomplete else []
    page: Page = [
        Heading.of(f"{file}: {card.label} ({card.preset} preset)", warnings),
        Lines.of(_description(card)),
        Caption(f"Rates in % at that threshold, on the run's test set{people}:"),
        _rates_table(card.rates, formatter),
        Lines.of([*formatter.legend(), *model_notes([card])]),
        hint(
            "Another camera or room can give far worse rates. Measure them with "
            f"`padbench evaluate {file} --data NEW`."
        ),
    ]
    leading_columns = {
        "file": str(file),
        "detector": card.detector,
        "preset": card.preset,
        "protocol": card.protocol,
        "dataset": card.dataset,
        "simulated": card.simulated,
        "incomplete": card.incomplete,
        "caveat": " ".join(card.caveats) or None,
        "fold": card.fold,
        "seed": card.seed,
        "threshold": card.operating_point.threshold,
        "threshold_from": card.operating_point.rule,
    }
    rows = pd.DataFrame([leading_columns | dict(rate) for rate in card.rates])
    return Report(rows.astype({"errors": "Int64", "samples": "Int64"}), page)


def _description(card: ModelCard) -> list[str]:
    bona_fide, attacks = card.trained_on.get("bonafide", 0), card.trained_on.get("attack", 0)
    training = f"Trained on {bona_fide:,} bona fide samples and {attacks:,} attacks of"
    if not bona_fide:
        training = "Trained elsewhere, and tested on"
    crop = f"It takes face crops of {card.crop.size} pixels"
    if card.equalising:
        crop += f", after equalising the faces to {card.equalising.face} pixels"
    frames = f"up to {card.frames} frames" if card.frames > 1 else "one frame"
    pairs = ["It compares each document with a trusted live photo."] if card.takes_pairs else []
    return [
        f"{training} {card.dataset}: protocol {card.protocol}, fold {card.fold}, seed {card.seed}.",
        f"{crop}, from {frames} of a clip.",
        *pairs,
        f"A score at or above {card.operating_point.threshold:.6g} is called an attack.",
    ]


def _rates_table(rates: list[Rate], formatter: CellFormatter) -> Table:
    sections = []
    for test_set in dict.fromkeys(rate.test_set for rate in rates):
        in_set = [rate for rate in rates if rate.test_set == test_set]
        species_count = len({rate.attack for rate in in_set} - {"all"})
        lines: list[list[str]] = []
        for rate in in_set:
            label = METRIC_LABELS.get(rate.metric, rate.metric.upper())
            if rate.attack != "all":
                label += f" {rate.attack}"
            elif rate.metric == "apcer":
                label += " worst"
            if rate.attack == "all" and rate.metric == "apcer" and species_count == 1:
                continue  # it would repeat the line above
            row = dict(rate) | ({"low": float("nan")} if rate.low is None else {})
            values = [formatter.value(row), formatter.interval(row)]
            errors = count_out_of(rate.errors, rate.samples)
            lines.append(["" if lines else test_set, label, *values, errors])
        sections.append(lines)
    table = Table(["test set", "rate", "%", "95% interval", "errors"], sections, text_columns=2)
    return table if len(sections) > 1 else replace(table.columns([1, 2, 3, 4]), text_columns=1)
