"""`padbench score`"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pad_bench.api import Sample, UserError
from pad_bench.commands import rows_of, runs_plugins
from pad_bench.commands.arguments import as_list
from pad_bench.evaluation.caveats import caveats_of
from pad_bench.evaluation.loading import EvaluationOptions, load_run_scores
from pad_bench.evaluation.measurement import fixed_threshold
from pad_bench.inference.new_files import NewFiles
from pad_bench.inference.trained_run import TrainedRun, main_test_sets
from pad_bench.preprocessing.unreadable import note_unreadable
from pad_bench.report.formats import Page, Report, Table
from pad_bench.report.text.notes import threshold_note
from pad_bench.scores.videos import mean_score

SIMULATED = "It was trained on SIMULATED DATA, so its decisions say nothing of real attacks."


@runs_plugins
def report(
    run: str | Path,
    files: str | Path | Sequence[str | Path],
    *,
    folds: Sequence[str] = (),
    cropped: bool = False,
    options: Mapping[str, object] | None = None,
    device: str = "auto",
    plugins: Sequence[str | Path] = (),
) -> Report:
    """Apply a run's models to new images and videos: one row per file and fold."""
    paths = {str(file): Path(file).expanduser() for file in as_list(files)}
    for name in (name for name, path in paths.items() if not (name and path.exists())):
        raise UserError(f"{name!r} does not exist. Give an image, a video or a folder of frames.")
    samples = [
        Sample(name, path, face="whole" if cropped else "detect") for name, path in paths.items()
    ]
    trained = TrainedRun(run, plugins=as_list(plugins), options=options, device=device)
    recipe, new_files, rows = trained.recipe, NewFiles(samples), []
    page: Page = [f"Detector {recipe.label}, trained on {recipe.dataset}"]
    for result in trained.first_seed(as_list(folds)):
        system, job = load_run_scores([result], EvaluationOptions()), result.record.recipe
        set_name, scored_set = next(iter(main_test_sets(result.record).items()))
        trial = next(trial for trial in system.test_sets if trial.stored_name == set_name)
        threshold = fixed_threshold(system, trial)
        with trained.model(result, scored_set) as model:
            scores = new_files.score(model)
        lines, caveat = [], " ".join(caveats_of(system)) or None
        for sample in samples:
            values = np.array(scores.get(sample.id, []))
            value, scored = mean_score(values), int(np.sum(~np.isnan(values)))
            decision = "attack" if value >= threshold else "bona fide"
            if not scored:
                decision = "unreadable" if sample.id in new_files.unreadable else "no response"
            about = {"detector": recipe.detector, "simulated": recipe.simulated, "fold": job.fold}
            found = {"decision": decision, "score": value, "threshold": threshold, "frames": scored}
            rows.append(about | {"seed": job.seed, "file": sample.id} | found | {"caveat": caveat})
            lines.append([sample.id, decision, f"{value:.4g}" if scored else "-", str(scored)])
        caption = f"Fold {job.fold}, seed {job.seed}: an attack from {threshold:.4g} up."
        if scored_set.face:
            caption += f" Faces are equalised to {scored_set.face} pixels, as in the ranked figure."
        page += [
            caption,
            Table(["file", "decision", "score", "frames"], [lines], text_columns=2),
        ]
    note_unreadable(samples, new_files.unreadable)
    notes = [threshold_note(system), *[SIMULATED] * recipe.simulated, *caveats_of(system)]
    return Report(pd.DataFrame(rows), [*page, "\n".join(notes)])


score = rows_of(report)
