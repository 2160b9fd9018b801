"""Runs the CUDA tests and the speed benchmarks, and writes one report to send to the developers.

It ends within eight minutes, needs no network, and uses random weights. Whatever does not fit in
that time is reported as not finished. The exit code is 1 if anything failed.
"""

import argparse
import os
import platform
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from pad_bench.parallel import core_count
from pad_bench.privacy import without_private_folders
from pad_bench.registry import Registry
from pad_bench.registry.detectors import load_options_class

ROOT = Path(__file__).resolve().parents[1]
SECONDS = 465
SPARE_GIGABYTES = 3
"""What a compiling process may need beyond the memory of its plain training."""
DESCRIBE_DEVICE = """
import sys, torch
from pad_bench.api import UserError
from pad_bench.training.device import describe_device, is_cuda, pick_device
try:
    device = pick_device(sys.argv[1])
except UserError as error:
    sys.exit(str(error))
cuda, cudnn = torch.version.cuda, torch.backends.cudnn.version()
print(f"{describe_device(device)}; CUDA {cuda}, cuDNN {cudnn}")
print(device, torch.cuda.mem_get_info(device)[0] // 10**9 if is_cuda(device) else 0, "GB free")
"""


class Check:
    def __init__(self, file, seconds):
        self._file, self._deadline = file, time.monotonic() + seconds
        self.has_failed = False
        file.write_text("")

    def write(self, text):
        """Add to the report at once, so that an interrupted check leaves what it has found."""
        text = without_private_folders(text.replace(str(ROOT), "."))
        print(text, flush=True)
        with self._file.open("a", encoding="utf-8") as report:
            print(text, file=report)

    def run(self, title, *arguments, most_seconds=SECONDS):
        """Run Python with these arguments, and report what it prints."""
        seconds = min(most_seconds, self._deadline - time.monotonic())
        if seconds < 5:
            self.write(f"{title}: NOT FINISHED, as the time ran out before it")
            return ""
        process = subprocess.Popen(
            [sys.executable, "-u", *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            output, errors = process.communicate(timeout=seconds)
            if process.returncode:
                output += f"{title}: FAILED with code {process.returncode}\n{errors[-2000:]}"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"{process.communicate()[0]}{title}: NOT FINISHED in {seconds:.0f} s"
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        self.has_failed |= "FAILED" in output or "failed:" in output
        self.write(output.rstrip())
        return output


def run_as_memory_allows(run, needs, gigabytes):
    """Call `run` with each name, on one core each. `needs` has their gigabytes of GPU memory.

    The smallest come first, as a large one that is slow to compile would keep many waiting.
    """
    waiting, running = sorted(needs, key=needs.get), {}
    with ThreadPoolExecutor(core_count()) as pool:
        while waiting:
            free = gigabytes - sum(running.values())
            fitting = [name for name in waiting if needs[name] <= free or not running]
            if fitting:
                waiting.remove(fitting[0])
                running[pool.submit(run, fitting[0])] = needs[fitting[0]]
            else:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    del running[future]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--preset", default="paper")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.txt"))
    parser.add_argument("--seconds", type=int, default=SECONDS)
    parser.add_argument("--only", nargs="+", metavar="DETECTOR", help="skip all other detectors")
    args = parser.parse_args()
    check = Check(args.out, args.seconds)
    libraries = [f"{name} {version(name)}" for name in ("padbench", "torch", "timm")]
    check.write(f"{', '.join(libraries)}; Python {platform.python_version()}")
    check.write(f"{platform.platform()}, {core_count()} cores")
    described = check.run("The device", "-c", DESCRIBE_DEVICE, args.device)
    if not described.endswith("GB free\n"):
        sys.exit(f"The device cannot run. The report is in {args.out}.")
    device, free_gigabytes, *_ = described.splitlines()[-1].split()
    chosen = ["--device", device, "--preset", args.preset]

    check.write("\n== The CUDA tests")
    tests = ["-m", "pytest", "-m", "gpu", "-q", "--tb=short", "-rfE"]
    tests += ["--numprocesses", min(core_count(), 8)]
    check.run("The tests", *tests, most_seconds=100)
    if not args.only or "tacl" in args.only:
        check.write("\n== TACL against its bare backbone")
        check.run("TACL", "benchmarks/speed.py", *chosen, "--no-plain", most_seconds=160)

    detectors = {
        each.name: load_options_class(each).model_fields
        for each in Registry().detectors
        if each.plugin.is_bundled and each.spec.uses_gpu and each.spec.learning != "frozen"
    }
    names = [name for name in args.only or detectors if name != "tacl"]
    lines = ""
    if names:
        check.write(f"\n== The other detectors' {args.preset} presets")
        script = ["benchmarks/preset_speed.py", *names, *chosen]
        lines = check.run("The presets", *script, most_seconds=150)

    check.write("\n== Compiled. Several share the machine, so these times are rough")
    used = dict(re.findall(r"^(\S+) .* ([\d.]+) GB", lines, re.MULTILINE))
    needs = {
        name: float(used.get(name, 0)) + SPARE_GIGABYTES
        for name in names
        if "compile" in detectors[name] and detectors[name]["compile"].annotation is bool
    }
    with TemporaryDirectory() as folder:
        compiled = [*chosen, "--compile", "--lock", Path(folder, "turn")]
        run_as_memory_allows(
            lambda name: check.run(name, "benchmarks/preset_speed.py", name, *compiled),
            needs,
            int(free_gigabytes),
        )
    print(f"\nThe report is in {args.out}.")
    sys.exit(check.has_failed)


if __name__ == "__main__":
    main()
