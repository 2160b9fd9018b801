"""The command `padbench evaluate`."""

from dataclasses import replace
from pathlib import Path

from pad_bench.api import UserError
from pad_bench.commands.arguments import (
    PLOT_SUFFIXES,
    Columns,
    DetectorOptions,
    FileOrFrame,
    FilesOrFrames,
    Labels,
    Names,
    Paths,
    TextsOrNumbers,
    as_file,
    as_list,
    data_sources,
    output_file,
)
from pad_bench.commands.decorator import command
from pad_bench.commands.score_arguments import file_options, key_options
from pad_bench.console import note
from pad_bench.datasets.loading import load_dataset
from pad_bench.evaluation.estimation import Bootstrap
from pad_bench.evaluation.evaluated import evaluate_system
from pad_bench.evaluation.loading import EvaluationOptions, load_scores
from pad_bench.evaluation.metric_plugins import load_metrics
from pad_bench.evaluation.requirements import parse_budgets
from pad_bench.inference.export import is_exported_file
from pad_bench.registry import Registry
from pad_bench.report.evaluated_system import evaluation_report
from pad_bench.report.formats import Report
from pad_bench.report.gates import fail_if_over_budget
from pad_bench.results.lookup import find_run
from pad_bench.results.runs import read_run
from pad_bench.results.store import RECORD
from pad_bench.scores.numbers import FailureCodes
from pad_bench.scores.stored import COLUMNS as STORED_COLUMNS
from pad_bench.tabular.csv_reader import CsvFile, CsvText, column_name


@command
def evaluate(
    scores: FileOrFrame,
    *,
    data: FilesOrFrames = None,
    require: Names = (),
    dev: FileOrFrame | None = None,
    threshold: str | float | None = None,
    higher_means: str | None = None,
    columns: Columns = None,
    labels: Labels = None,
    no_response: TextsOrNumbers = (),
    key: FileOrFrame | None = None,
    dev_key: FileOrFrame | None = None,
    key_columns: Columns = None,
    missing: str | None = None,
    level: str | None = None,
    by: Names = (),
    at: TextsOrNumbers = (),
    resamples: int = 1000,
    seed: int = 0,
    det: str | Path | None = None,
    roc: str | Path | None = None,
    histogram: str | Path | None = None,
    curves: str | Path | None = None,
    fairness: str | Path | None = None,
    html: str | Path | None = None,
    fold: str | None = None,
    training_seed: int | None = None,
    save_scores: str | Path | None = None,
    options: DetectorOptions = None,
    device: str = "auto",
    plugins: Paths = (),
) -> Report:
    """Compute the metrics of a score file, a DataFrame of scores or a stored run, with intervals.

    Returns one row for each estimate. `key` is a second file or DataFrame with the labels of the
    scores, or with columns for `by`. With `data`, the first argument is a run or an exported file,
    whose model scores that data. With `require`, such as `apcer=1%,bpcer=5%`, this raises
    `GateFailed` unless the upper bound of each rate is within its budget. `html` is a file for a
    self-contained test report, which is written even then.
    """
    bootstrap, budgets = Bootstrap(resamples, seed), parse_budgets(as_list(require))
    registry = Registry(as_list(plugins))
    metrics = load_metrics(registry, as_list(at))
    by_columns = list(dict.fromkeys(map(column_name, as_list(by))))
    plots = _plot_files(det=det, roc=roc, histogram=histogram, curves=curves, fairness=fairness)
    if "fairness" in plots and not by_columns:
        raise UserError("--fairness draws the groups of a column. Name one with --by.")
    report_file = None if html is None else _report_file(html)
    choices = EvaluationOptions(
        dev=None if dev is None else as_file(dev, "dev DataFrame"),
        threshold=threshold,
        level=level,
        file_options=file_options(higher_means, columns, labels, no_response),
        by=by_columns,
        keys=key_options(key, key_columns, missing, dev_key),
        allows_one_class=True,
    )

    source = as_file(scores)
    if "curves" in plots:
        source = _plot_training_curves(source, plots.pop("curves"))
    if as_list(data):
        # Imported late, because the image libraries are slow, and a score file needs none.
        from pad_bench.inference.chosen_models import ModelRequest
        from pad_bench.inference.new_data import score_new_data

        _check_suits_new_data(source, choices)
        request = ModelRequest(
            str(source), as_list(fold), training_seed, threshold, options, device, registry.files
        )
        model = request.one_model("--training-seed")
        sources = data_sources(registry, data, labels, columns)
        scores_file = _new_scores_file(save_scores) if save_scores else None
        choices = replace(choices, file_options=replace(choices.file_options, columns={}))
        system = score_new_data(model, load_dataset(registry, sources), choices, scores_file)
    elif fold or training_seed is not None or options or save_scores:
        raise UserError(
            "--fold, --training-seed, --set and --save-scores go with --data. For one fold and "
            "seed of a stored run, give that job's folder."
        )
    elif is_exported_file(source):
        if budgets or plots or report_file or by_columns or threshold is not None:
            raise UserError(f"{source} holds a model, and no test scores. Give it --data.")
        return _card_report(str(source))
    else:
        system = load_scores(source, choices)
    evaluated = evaluate_system(system, metrics, by_columns, bootstrap, budgets)
    report = evaluation_report(evaluated, plots)
    if report_file:
        from pad_bench.report.html.system_report import write_system_report  # slow to import

        write_system_report(evaluated, registry, report_file)
        note(f"Wrote {report_file}")
    fail_if_over_budget(evaluated, report)
    return report


def _report_file(name: str | Path) -> Path:
    """Check the file of `--html`. It may replace an earlier report, but no other page."""
    from pad_bench.report.html.document import was_written_by_padbench  # slow to import

    file = output_file(name, [".html", ".htm"])
    if file.exists() and file.stat().st_size and not was_written_by_padbench(file):
        raise UserError(f"{file} was not written by padbench, and would be lost. Name another.")
    return file


def _plot_files(**wanted: str | Path | None) -> dict[str, Path]:
    """Return the checked file of each kind of plot that was asked for."""
    plots = {
        kind: output_file(file, PLOT_SUFFIXES) for kind, file in wanted.items() if file is not None
    }
    if len(set(plots.values())) < len(plots):
        raise UserError("Two plots have one file. Give each its own.")
    return plots


def _check_suits_new_data(source: str | CsvFile, choices: EvaluationOptions) -> None:
    is_score_file = isinstance(source, CsvText) or Path(source).is_file()
    if is_score_file and not is_exported_file(source):
        raise UserError(
            f"--data is scored by a run or an exported file, and {source} is neither. To give a "
            "score file its labels, use --key."
        )
    declared, keys = choices.file_options, choices.keys
    for_score_files = [choices.dev, keys.dev, keys.missing_is_non_response, declared.higher_means]
    if any(for_score_files) or declared.failure_codes != FailureCodes.of([]):
        raise UserError(
            "A model has its own dev scores, polarity and non-responses, so --data takes no --dev, "
            "--dev-key, --higher-means, --missing or --no-response."
        )


def _new_scores_file(name: str | Path) -> Path:
    """Check the file of `--save-scores`. It may replace earlier scores, but not a manifest."""
    file = output_file(name, [".csv"])
    if (file.parent / RECORD).exists():
        raise UserError(f"{file.parent} holds a stored result. Save the scores elsewhere.")
    if file.exists():
        with file.open("rb") as existing:
            if not existing.readline(1000).startswith(",".join(STORED_COLUMNS).encode()):
                raise UserError(f"{file} holds no saved scores, and would be lost. Name another.")
    return file


def _card_report(file: str) -> Report:
    from pad_bench.inference.export.opening import ExportedFile  # slow to import
    from pad_bench.report.text.card_page import card_report

    exported = ExportedFile(file)
    return card_report(exported.card, exported.file)


def _plot_training_curves(source: str | CsvFile, file: Path) -> Path:
    """Plot the curves of the run that `source` names, and return that run's folder."""
    from pad_bench.report.plots.training_curves import write_training_curves  # slow to import

    if isinstance(source, CsvText) or Path(source).is_file():
        raise UserError("A score file has no training curves. Give a run, or drop --curves.")
    folder = find_run(source)
    write_training_curves(read_run(folder), file)
    return folder
