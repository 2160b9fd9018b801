"""The `quick` presets of the baselines, TACL and SRL-MAD on attacks simulated from portraits.

`onnx` runs the trained `classifier`, exported, so the two rows must agree. Finished jobs are kept
in the work folder, and a repeated command trains nothing.
"""

import argparse
import json
import warnings
from pathlib import Path

import pandas as pd
import torch

import pad_bench
from accuracy_tables import percent, simulated
from pad_bench.storage import models_folder
from padbench_plugins.baselines.classifier import Classifier

DETECTORS = [
    *("lbp-svm", "classifier", "onnx", "pixel-wise", "probe", "tacl"),
    *("feature-gmm", "sharpness", "self-blend", "srl-mad"),
]


def exported_classifier(results, file):
    """The options that run the classifier of a protocol with one fold."""
    newest = max(results.glob("*/classifier-*/*/record.json"), key=lambda f: f.stat().st_mtime)
    record = json.loads(newest.read_bytes())
    options = Classifier.options_class(**record["recipe"]["options"])
    network = Classifier.load(models_folder() / record["model"], options).network.eval()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, torch.zeros(1, 3, *[options.size] * 2), file, dynamo=False)
    return {"model": file, "size": options.size, "attack_output": 0}


def cell(rows, **where):
    row = rows.loc[(rows[list(where)] == pd.Series(where)).all(axis=1)].iloc[0]
    return percent(row, interval=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, help="with landmarks, as the London Set has")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    table = {detector: {} for detector in DETECTORS}
    data, out = simulated(args.portraits, args.work, "attacks"), args.work / "results"
    for protocol in ("holdout", "single-category"):
        for detector, cells in table.items():
            options = {}
            if detector == "onnx":
                if protocol == "single-category":
                    continue  # one frozen model would have seen three folds' test attacks
                options = exported_classifier(out / protocol, args.work / f"{protocol}.onnx")
            rows = pad_bench.run(
                detector, protocol, data=data, preset="quick", options=options, out=out
            )
            cells[protocol] = cell(rows, fold="mean", metric="headline")
            if protocol == "holdout":
                cells["its EER"] = cell(rows, fold="mean", attack="all", metric="eer")
            print(detector, cells, flush=True)
    print(pd.DataFrame(table).T.fillna("").to_markdown())


if __name__ == "__main__":
    main()
