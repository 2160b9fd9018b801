"""The option of the methods that generalise across domains."""

from pad_bench.training.options import FineTuningOptions


class DomainOptions(FineTuningOptions):
    domain_by: str = "domain"
    """The attribute whose values are the domains, such as `session` or a manifest's own column.
    Frames without a value count as one more domain."""
