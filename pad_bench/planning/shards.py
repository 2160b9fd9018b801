"""Divides the jobs of one command among several machines, for `run --shard I/N`."""

import re
from dataclasses import dataclass, replace
from typing import Self

from pad_bench.api import UserError
from pad_bench.planning.plan import RunPlan


@dataclass(frozen=True)
class Shard:
    number: int
    """Counted from 1."""
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"(\d+)/(\d+)", text.replace(" ", ""))
        if not (match and 1 <= int(match[1]) <= int(match[2])):
            raise UserError(f"--shard {text} is not I/N with I from 1 to N, as in 1/4.")
        return cls(int(match[1]), int(match[2]))

    def select(self, plans: list[RunPlan]) -> list[RunPlan]:
        """Keep every Nth job. Finished jobs count too, so shards agree whenever they start."""
        keys = [job.recipe.key for plan in plans for job in plan.jobs]
        own_keys = set(keys[self.number - 1 :: self.total])
        selected = []
        for plan in plans:
            if jobs := [job for job in plan.jobs if job.recipe.key in own_keys]:
                selected.append(replace(plan, jobs=jobs))
        return selected
