"""What a foundation backbone and pseudo-attacks do for TACL's `quick` preset.

Each is compared with plain TACL on the same samples: NUAA's real prints in another session, and
unseen attacks that are simulated from real portraits. Finished jobs are kept in the work folder.
"""

import argparse
from pathlib import Path

import pandas as pd

import pad_bench
from accuracy_tables import SEEDS, percent, simulated, thinned_nuaa

ADDITIONS = {
    # The learning rate was chosen on the dev set of the simulated attacks.
    "foundation": {"foundation": "dinov2-small", "learning_rate": 1e-3},
    "pseudo-attacks": {"pseudo_attacks": "physical"},
}


def differences(plain, changed):
    """Both runs' headline and EER, each with the paired difference and its interval."""
    rows = pad_bench.compare(plain.attrs["folder"], changed.attrs["folder"]).query("fold == 'mean'")
    for metric in ("headline", "eer"):
        row = rows[rows["metric"] == metric].iloc[-1]
        yield {
            "metric": metric,
            "plain": f"{100 * row['value_a']:.1f}",
            "with it": f"{100 * row['value_b']:.1f}",
            "difference": percent(row, interval=True),
            "verdict": row["verdict"],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuaa", type=Path, help="the folder with ClientRaw and ImposterRaw")
    parser.add_argument("portraits", type=Path, help="with landmarks, as the London Set has")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    data_by_protocol = {
        "nuaa-cross-session": thinned_nuaa(args.nuaa, args.work),
        "single-category": simulated(args.portraits, args.work, "attacks"),
    }
    table = []
    for protocol, data in data_by_protocol.items():
        request = {"data": data, "preset": "quick", "seeds": SEEDS, "out": args.work / "results"}
        plain = pad_bench.run("tacl", protocol, **request)
        for name, options in ADDITIONS.items():
            changed = pad_bench.run("tacl", protocol, options=options, **request)
            where = {"protocol": protocol, "addition": name}
            table += [where | row for row in differences(plain, changed)]
    print(pd.DataFrame(table).to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
