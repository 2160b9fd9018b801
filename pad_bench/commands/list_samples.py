"""`padbench samples`"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.planning.benchmark import Benchmark
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.report.formats import Report, Table


@runs_plugins
def report(
    protocol: str | Path,
    *,
    data: str | Path | Sequence[str | Path] = (),
    plugins: Sequence[str | Path] = (),
) -> Report:
    """A protocol's sample list: one row for each sample of each fold."""
    registry = Registry(as_list(plugins))
    benchmark = Benchmark(registry, find_protocol(registry, protocol), as_list(data))
    rows = [
        (
            fold.name,
            part,
            s.id,
            str(s.path.absolute()),
            "attack" if s.is_attack else "bonafide",
            s.species or "",
        )
        for fold in benchmark.folds
        for part, samples in fold.sets.items()
        for s in samples
    ]
    columns = ["fold", "set", "id", "path", "label", "attack"]
    simulated = "yes" if benchmark.dataset.simulated else "no"
    table = Table(columns, [list(map(list, rows))], text_columns=len(columns))
    return Report(pd.DataFrame(rows, columns=columns).assign(simulated=simulated), [table])


list_samples = rows_of(report)
