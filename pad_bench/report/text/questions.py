"""Says in plain words what a protocol asks, and how it finds the answer."""

from pad_bench.console import abbreviate
from pad_bench.metrics.threshold_rules import ThresholdRule
from pad_bench.results.record import Recipe
from pad_bench.splits.protocol import Protocol, Restriction


def question_of(protocol: Protocol, *, morphs: bool) -> str:
    attacks = "morphs" if morphs else "attacks"
    if protocol.pairs and not (protocol.domains or protocol.folds):
        return "Which detector best finds morphs, if it may compare a document with a live photo?"
    if protocol.domains and protocol.domains.train_category:
        return f"Which detector best stops unseen attacks in an unseen {protocol.domains.each}?"
    if protocol.domains:
        return f"Which detector best stops {attacks} in an unseen {protocol.domains.each}?"
    if protocol.folds and protocol.folds.train_on == "this":
        each = _kind_of_attack(protocol.folds.each)
        return f"Which detector best stops unseen attacks after training on one {each}?"
    if protocol.folds:
        return f"Which detector best stops an unseen {_kind_of_attack(protocol.folds.each)}?"
    if protocol.tests == "each-attack":
        return f"Which detector best finds {attacks}, whichever method made them?"
    if protocol.threshold == "own":
        return f"Which finished model best stops {attacks} at its own threshold?"
    if protocol.restrict.test or protocol.lists:
        return f"Which detector best stops {attacks} under this protocol's test conditions?"
    return f"Which detector best stops {attacks} in samples that it has not seen?"


def method_of(recipe: Recipe, rule: ThresholdRule | None = None) -> str:
    """Describe how the data is divided, and where the threshold comes from: by default, the run."""
    protocol, folds = recipe.protocol, abbreviate(recipe.all_folds, 8)
    rule = rule or recipe.threshold_rule
    if protocol.threshold == "own" and rule != recipe.threshold_rule:
        return "The model was trained elsewhere, and is tested at a threshold that was given."
    if protocol.threshold == "own":
        return "Each model was trained elsewhere, and is tested at the threshold that came with it."
    if protocol.domains:
        text = (
            f"A detector is tested on each {protocol.domains.each} in turn ({folds}), and trains "
            "on the others"
        )
        if category := protocol.domains.train_category:
            text += f" with {category} attacks only, so that all other attacks are unseen too"
    elif protocol.folds and protocol.folds.train_on == "this":
        text = (
            f"A detector trains on each {_kind_of_attack(protocol.folds.each)} in turn ({folds}), "
            "and is tested on all other attacks, which are unseen"
        )
    elif protocol.folds:
        text = (
            f"Each {_kind_of_attack(protocol.folds.each)} in turn ({folds}) is left out of the "
            "training, and is then tested as an unseen attack"
        )
    elif protocol.tests == "each-attack":
        text = "A detector trains once, and is tested on each kind of attack separately"
    elif protocol.lists:
        tests = abbreviate(list(protocol.lists.tests), 8)
        text = f"A detector trains on the dataset's official list, and is tested on {tests}"
    else:
        text = "A detector trains on one part of the data, and is tested on another"
    origin = "a number that the tester gave" if rule.kind == "given" else rule.describe()
    text += f". Its threshold is {origin}."
    if protocol.pairs:
        text += (
            " Each sample is a document with a live photo of someone in it. A detector of single "
            "images sees only the document."
        )
    if protocol.equalise:
        subject = "All documents" if protocol.pairs else "Both classes"
        text += f" {subject} are first brought to one face resolution and encoding."
    is_special = protocol.benchmark_only or protocol.select or protocol.restrict != Restriction()
    if protocol.summary and is_special:  # a general protocol's summary would repeat the text
        text = f"{protocol.summary.rstrip('.')}. {text}"
    return text


def _kind_of_attack(attribute: str) -> str:
    return "kind of attack" if attribute == "attack" else f"{attribute} of attacks"
