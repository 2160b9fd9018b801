"""SRL-MAD under `cross-morph`, on morphs of real portraits and on `demo-morphs`, over three seeds.

Targets for both presets: a ranked EER of at most 25% on the portraits' full-frame morphs, and on
`demo-morphs` a mean AUC above 50% in the ranked and in the as-distributed figure.

Finished jobs are kept in the work folder, and a repeated command trains nothing.
"""

import argparse
from pathlib import Path

import pandas as pd

import pad_bench
from accuracy_tables import simulated

FORMS = {
    "paper": ("paper", {}),
    "quick": ("quick", {}),
    "quick, Hann": ("quick", {"window": "hann"}),
    "paper, free": ("paper", {"projection": "free"}),
}
DEMO_FORMS = {
    "paper": ("paper", {}),
    "quick": ("quick", {}),
    "quick, enlarged": ("quick", {"enlarge": True}),
}
TEST_SETS = ["full-frame", "spliced", "sharpened", "mean"]


def figures(data, preset, options, out, device):
    """Each test set's EER and AUC in percent: ranked, and in brackets as distributed."""
    request = {"preset": preset, "options": options, "seeds": [0, 1, 2], "device": device}
    rows = pad_bench.run("srl-mad", "cross-morph", data=data, out=out, **request)
    rows = rows[(rows["fold"] == "mean") & rows["attack"].isin(["all", "mean"])]
    values = 100 * rows.set_index(["metric", "test_set"])["value"]
    return {
        (
            metric,
            name,
        ): f"{values[metric, name]:.1f} ({values[metric, name + '/as-distributed']:.1f})"
        for metric in ("eer", "auc")
        for name in TEST_SETS
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, help="with landmarks, as the London Set has")
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    portraits, out = simulated(args.portraits, args.work, "morphs"), args.work / "srl-mad"
    for data, forms in {portraits: FORMS, "demo-morphs": DEMO_FORMS}.items():
        table = {name: figures(data, *form, out, args.device) for name, form in forms.items()}
        print(f"\n{Path(data).name}: ranked (as distributed), in percent")
        print(pd.DataFrame(table).to_markdown(), flush=True)


if __name__ == "__main__":
    main()
