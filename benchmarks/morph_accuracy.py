"""Every morph detector's `quick` preset on morphs of real portraits, with three seeds.

Finished jobs are kept in the work folder, and a repeated command trains nothing.
"""

import argparse
from pathlib import Path

import pad_bench
from accuracy_tables import SEEDS, results_table, simulated

PROTOCOL = Path(__file__).with_name("morphs_as_simulated.toml")
ONE_CLASS = [
    *("srl-mad", "spl-mad", "mad-ddpm", "selfmad", "selfmad-pp"),
    *("self-blend", "sharpness", "feature-gmm"),
]
SUPERVISED = ["madation", "mixfacenet", "pixel-wise", "probe", "lbp-svm"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("portraits", type=Path, help="with landmarks, as the London Set has")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    data, out = simulated(args.portraits, args.work, "morphs"), args.work / "results"

    for detector in ONE_CLASS + SUPERVISED:
        pad_bench.run(detector, PROTOCOL, data=data, preset="quick", seeds=SEEDS, out=out)
    pad_bench.audit_data(data, protocol=PROTOCOL, out=out)
    print(results_table(out / "morphs-as-simulated", "eer", ["auc"]))


if __name__ == "__main__":
    main()
