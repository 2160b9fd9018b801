"""Relates a leaderboard's runs to the others that were scored on the same test sets."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from pad_bench.results.fusion import nested_parts
from pad_bench.results.last_use import last_used
from pad_bench.results.record import Recipe
from pad_bench.results.runs import StoredRun
from pad_bench.results.store import StoredJob, job_folders, readable_jobs, results_folder_of


class RelatedRuns:
    """The runs of one protocol on one version of the data.

    That includes the runs that are stored beside the given ones. Otherwise a table of chosen runs,
    such as a suite's, would hide how many were tried.
    """

    def __init__(self, runs: Sequence[StoredRun]) -> None:
        jobs = [job for run in runs for job in run.jobs]
        self._recipes: dict[str, Recipe] = {}
        self._last_used: dict[str, datetime] = {}
        self._variants: dict[tuple[str, str], set[object]] = defaultdict(set)
        for job in sorted([*jobs, *_jobs_stored_beside(jobs)], key=last_used):
            recipe = job.recipe
            self._recipes[recipe.run_key] = recipe
            self._last_used[recipe.run_key] = last_used(job)
            # Fusing the same parts again, as with further seeds, is no new variant.
            variant = tuple(part.run_key for part in recipe.parts) or recipe.run_key
            self._variants[recipe.role, recipe.detector].add(variant)

    def count_variants(self, recipe: Recipe) -> int:
        """Return how many variants of a run's detector have test scores, including the run."""
        return 1 if recipe.role == "floor" else len(self._variants[recipe.role, recipe.detector])

    def count_variants_of_parts(self, fused: Recipe) -> dict[str, int]:
        """Return that count for each of a fused run's parts, by its label.

        A part that was deleted, or is in another folder, has the count from when it was fused.
        """
        counts = {}
        for part in nested_parts(fused.parts):
            stored = self._recipes.get(part.run_key)
            counts[part.label] = max(part.variants, self.count_variants(stored) if stored else 1)
        return counts

    def superseded_parts(self, fused: Recipe) -> list[str]:
        """Return the labels of a fused run's parts whose command has since given another run."""
        labels = []
        for part in fused.parts:
            since = self._last_used.get(part.run_key) or self._last_used[fused.run_key]
            if any(
                (other.label, other.description) == (part.label, part.description)
                and self._last_used[key] > since
                for key, other in self._recipes.items()
            ):
                labels.append(part.label)
        return labels


def _jobs_stored_beside(jobs: Sequence[StoredJob]) -> list[StoredJob]:
    """Return the jobs of the other runs that these jobs' folders have for the same leaderboard."""
    own_runs = {job.folder.resolve().parent for job in jobs if results_folder_of(job)}
    all_runs = {run for folder in {run.parent for run in own_runs} for run in folder.glob("*/")}
    others = readable_jobs(job for run in sorted(all_runs - own_runs) for job in job_folders(run))
    wanted = _test_data(jobs[0].recipe)
    return [job for job in others if _test_data(job.recipe) == wanted]


def _test_data(recipe: Recipe) -> tuple[str, str, str]:
    return recipe.protocol.name, recipe.dataset, recipe.data_digest
