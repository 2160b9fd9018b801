"""The command `padbench samples`."""

from pathlib import Path

import pandas as pd

from pad_bench.api.samples import ROLE, Attempt
from pad_bench.commands.arguments import (
    Columns,
    FilesOrFrames,
    Labels,
    Paths,
    as_list,
    data_sources,
)
from pad_bench.commands.decorator import command
from pad_bench.planning.benchmark import Benchmark
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.page import Table

COLUMNS = ["fold", "set", "id", "path", "label", "attack"]


@command
def list_samples(
    protocol: str | Path,
    *,
    data: FilesOrFrames = (),
    labels: Labels = None,
    columns: Columns = None,
    plugins: Paths = (),
) -> Report:
    """List a protocol's samples, for another system to score.

    Returns one row for each sample of each fold.
    """
    registry = Registry(as_list(plugins))
    rules = find_protocol(registry, protocol)
    benchmark = Benchmark(registry, rules, data_sources(registry, data, labels, columns))
    lines = []
    for fold in benchmark.folds:
        for set_name, samples in fold.sets.items():
            for sample in samples:
                path, label = sample.path.absolute(), "attack" if sample.is_attack else "bonafide"
                line = [fold.name, set_name, sample.id, str(path), label, sample.species or ""]
                if isinstance(sample, Attempt):
                    line += [str(sample.live_photo.path.absolute()), sample.attribute(ROLE) or ""]
                lines.append(line)
    simulated = "yes" if benchmark.dataset.simulated else "no"
    columns_shown = [*COLUMNS, "live_photo", ROLE] if rules.pairs else COLUMNS
    rows = pd.DataFrame(lines, columns=columns_shown).assign(simulated=simulated)
    return Report(rows, [Table(columns_shown, [lines], text_columns=len(columns_shown))])
