"""The command `padbench enter`."""

from pathlib import Path

from pad_bench.commands.arguments import (
    Columns,
    FileOrFrame,
    FilesOrFrames,
    Labels,
    Paths,
    TextsOrNumbers,
    as_file,
    as_list,
    data_sources,
)
from pad_bench.commands.decorator import command
from pad_bench.commands.score_arguments import file_options
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.execution.entered_scores import TEXT_COLUMNS, check_entry, store_entry
from pad_bench.planning.benchmark import Benchmark
from pad_bench.planning.protocols import find_protocol
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.stored_runs import announce_folder, run_report
from pad_bench.results.store import DEFAULT_RESULTS
from pad_bench.scores.reading import read_scores


@command
def enter(
    name: str,
    scores: FileOrFrame,
    *,
    protocol: str | Path,
    data: FilesOrFrames = (),
    higher_means: str | None = None,
    columns: Columns = None,
    labels: Labels = None,
    no_response: TextsOrNumbers = (),
    out: str | Path = DEFAULT_RESULTS,
    plugins: Paths = (),
) -> Report:
    """Store another system's scores of a protocol's dev and test samples as the run `name`.

    Returns one row for each estimate. `rows.attrs["folder"]` is the run's folder.
    """
    registry = Registry(as_list(plugins))
    rules = find_protocol(registry, protocol)
    check_entry(name, rules, registry)
    options = file_options(higher_means, columns, labels, no_response, samples_are_known=True)
    score_file = read_scores(as_file(scores), options, TEXT_COLUMNS)
    benchmark = Benchmark(registry, rules, data_sources(registry, data), protocol)
    jobs = store_entry(name, score_file, benchmark, Path(out).expanduser())
    report = run_report([job.folder for job in jobs], load_metrics(registry))
    return announce_folder(jobs[0].folder.parent, report)
