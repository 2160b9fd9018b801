"""States what results show, in plain sentences. A terminal and a web page both open with these."""

from collections.abc import Iterator, Sequence

from pad_bench.console import abbreviate
from pad_bench.evaluation.error_rates import ApcerScope, ErrorRates
from pad_bench.evaluation.estimate_table import EstimateTable, Row
from pad_bench.evaluation.evaluated import EvaluatedSystem
from pad_bench.evaluation.leaderboard import Leaderboard, signed_headline
from pad_bench.evaluation.leaderboard_entry import LeaderboardEntry
from pad_bench.report.rich_cells import IntervalCell
from pad_bench.report.text.cells import WEAK_MARK, CellFormatter
from pad_bench.report.text.requirements_table import requirements_verdict

MAX_NAMES = 3
ATTACKS_IN_SCOPE = {
    ApcerScope.POOLED: "of the attacks",
    ApcerScope.WORST: "of the worst attack",
    ApcerScope.MEAN: "of the attacks (mean over their kinds)",
}


def leaderboard_answer(leaderboard: Leaderboard, formatter: CellFormatter) -> Iterator[str]:
    """Say which detector is best, whether its lead could be chance, and which errors it makes."""
    entries = leaderboard.shown_compared
    if leaderboard.compared and not entries:
        yield "None of the detectors that can be ranked is shown."
        return
    if not entries:
        yield "No detector can be ranked here, because every run is set apart."
        return
    best = min(entries, key=signed_headline)
    assert best.summary is not None
    value = formatter.percent(signed_headline(best))
    leaders = [each for each in entries if formatter.percent(signed_headline(each)) == value]
    headline = headline_in_words(best.summary.table, formatter)
    claim = "the best result" if leaderboard.higher_is_better else "the fewest errors"
    among = " of the detectors shown" if leaderboard.hidden else ""
    if len(entries) == 1:
        place = "shown" if leaderboard.hidden else "that can be ranked"
        yield f"{_labels([best])} is the only detector {place}: its {headline}."
    elif len(leaders) > 1:
        yield f"{_labels(leaders)} tie for {claim}{among}. For {_labels([best])}, the {headline}."
    else:
        yield f"{_labels([best])} has {claim}{among}: its {headline}."
    if others := [entry for entry in entries if entry not in leaders]:
        yield _lead_sentence(best, others, " shown" if leaderboard.hidden else "")
    if leaderboard.floor and not best.beats_floor:
        yield f"It is not significantly better than the floor, which is {leaderboard.floor.label}."
    yield from rates_in_words(best.summary.rates, formatter)


def _lead_sentence(best: LeaderboardEntry, others: Sequence[LeaderboardEntry], shown: str) -> str:
    close = [entry for entry in others if best.label not in entry.beaten_by]
    if not close:
        rivals = _labels(others) if len(others) <= MAX_NAMES else f"all {len(others)} others{shown}"
        return f"Its lead is unlikely to be chance: it is significantly better than {rivals}."
    if len(close) == len(others):
        return f"Its lead could be chance: it is not significantly better than any other{shown}."
    beaten = [entry for entry in others if entry not in close]
    return (
        f"Its lead over {_labels(close)} could be chance. It is significantly better than "
        f"{_labels(beaten)}."
    )


def standing_in_words(leaderboard: Leaderboard, entry: LeaderboardEntry) -> Iterator[str]:
    """Say where one run stands among the others."""
    if entry.set_apart:
        yield f"This run is set apart, and has no rank: {entry.set_apart.rstrip('.')}."
        return
    if entry.is_floor:
        yield "This is no detector, but the floor: the best cue that is not the attack itself."
        return
    others = [other for other in leaderboard.compared if other is not entry]
    better = [other for other in others if other.label in entry.beaten_by]
    worse = [other for other in others if entry.label in other.beaten_by]
    close = [other for other in others if other not in better and other not in worse]
    if not others:
        yield "There is no other detector to compare it with."
    elif entry.rank:
        is_tied = any(other.rank == entry.rank for other in others)
        place = f"It {'shares' if is_tied else 'has'} rank {entry.rank} of {len(others) + 1}."
        relations = {
            "It is significantly worse than": better,
            "It is significantly better than": worse,
            "This data cannot tell it from": close,
        }
        found = [f"{words} {_labels(group)}." for words, group in relations.items() if group]
        yield " ".join([place, *found])
    else:
        yield f"It has no rank: this data cannot tell any of the {len(others) + 1} detectors apart."
    if entry.beats_floor is not None:
        yield f"It is {'' if entry.beats_floor else 'not '}significantly better than the floor."


def headline_in_words(table: EstimateTable, formatter: CellFormatter) -> str:
    """Return a phrase such as `ACER is 12.0% (95% interval 8.1 to 17.0), for the worst attack`."""
    assert table.headline_row is not None
    metric = formatter.metric_title(table.headline.metric)
    text = f"{metric} is {_with_interval(table.headline_row, formatter)}"
    has_one_attack = len(table.keys_by_attack()) <= 1
    return text if has_one_attack else f"{text}, {table.headline.scope}"


def _with_interval(row: Row, formatter: CellFormatter) -> str:
    text, interval = f"{formatter.percent(row['value'])}%", formatter.interval(row)
    if not isinstance(interval, IntervalCell):
        return text
    kind = "rough 95% interval" if interval.is_weak else "95% interval"
    return f"{text} ({kind} {interval.removeprefix(WEAK_MARK)})"


def rates_in_words(
    rates: ErrorRates, formatter: CellFormatter, bpcer: Row | None = None
) -> Iterator[str]:
    """Say how many attacks get through at the threshold, and how many people are turned away.

    `bpcer` replaces the one in `rates`.
    """
    bpcer = bpcer or rates.bpcer
    by_attack = rates.apcer_by_attack
    clauses = []
    if rates.apcer:
        share = f"{formatter.percent(rates.apcer['value'])}%"
        scope = rates.apcer_scope if len(by_attack) > 1 else ApcerScope.POOLED
        attacks = ATTACKS_IN_SCOPE[scope]
        if formatter.morphs:
            attacks = attacks.replace("attacks", "morphs").replace("attack", "kind of morph")
        clauses.append(f"accepts {share} {attacks}")
    if bpcer:
        clauses.append(f"rejects {formatter.percent(bpcer['value'])}% of bona fide samples")
    if not clauses:
        return
    text = f"At its threshold, it {' and '.join(clauses)}."
    if len(by_attack) > 1:
        names, worst = formatter.worst_attacks(by_attack)
        is_said = rates.apcer_scope is ApcerScope.WORST and len(rates.sets) == 1
        if worst > 0 and is_said:
            text += f" The worst {'are' if len(names) > 1 else 'is'} {listed(names)}."
        elif worst > 0:
            share = f"{formatter.percent(worst)}%" + (" each" if len(names) > 1 else "")
            text += f" It lets {listed(names)} through most often, at {share}."
    yield text
    if bpcer and bpcer["under_resolved"]:
        yield "The dev set is too small for that threshold's budget: one error would exceed it."


def system_answer(
    evaluated: EvaluatedSystem, formatter: CellFormatter, *, has_warnings: bool
) -> Iterator[str]:
    """Say if one system meets its budgets, and which errors it makes at its threshold."""
    system = evaluated.system
    if evaluated.checks:
        yield requirements_verdict(evaluated.checks, has_warnings=has_warnings)
    rates = list(rates_in_words(evaluated.rates, formatter, evaluated.bpcer_with_rejections))
    yield from rates
    if rates and system.has_non_responses and system.all_metrics_reject_non_responses:
        yield "Some samples got no score. They count as rejected, here and in the tables."
    elif rates and system.has_non_responses:
        yield (
            "Some samples got no score. Here, such bona fide samples count as rejected, and such "
            "attacks are left out. The tables leave out both."
        )


def system_headline(evaluated: EvaluatedSystem, formatter: CellFormatter) -> str:
    table = evaluated.table
    if table.headline_row is None:
        missing = listed(evaluated.system.missing_folds)
        return f"There is no overall result, as these scores lack the folds {missing}."
    headline = headline_in_words(table, formatter)
    if evaluated.system.has_non_responses:
        return f"With every sample that has no score as rejected, its {headline}."
    return f"Its {headline}."


def listed(names: Sequence[str]) -> str:
    """Join a few names as in `a, b and c`. A name that could be taken for two is quoted."""
    names = [f'"{name}"' if "," in name or " and " in name else name for name in names]
    if len(names) == 1 or len(names) > MAX_NAMES + 1:
        return abbreviate(names, MAX_NAMES)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _labels(entries: Sequence[LeaderboardEntry]) -> str:
    return listed([entry.label for entry in entries])
