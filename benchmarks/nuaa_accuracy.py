"""Every spoofing detector's `quick` preset on NUAA's real prints, with three seeds.

Finished jobs are kept in the work folder, and a repeated command trains nothing.
"""

import argparse
from pathlib import Path

import pad_bench
from accuracy_tables import results_table, thinned_nuaa

METRICS = ["apcer", "bpcer", "eer", "auc"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nuaa", type=Path, help="the folder with ClientRaw and ImposterRaw")
    parser.add_argument("work", type=Path)
    args = parser.parse_args()
    data, out = thinned_nuaa(args.nuaa, args.work), args.work / "results"

    pad_bench.run(suite="nuaa", data=f"nuaa={data}", out=out)
    for detector in ("lbp-svm", "probe"):  # which have no randomness
        pad_bench.run(detector, "nuaa-same-session", data=data, preset="quick", out=out)
    for protocol in ("nuaa-cross-session", "nuaa-same-session"):
        pad_bench.audit_data(data, protocol=protocol, out=out)
        print(f"\n{protocol}, in percent\n{results_table(out / protocol, 'hter', METRICS)}")


if __name__ == "__main__":
    main()
