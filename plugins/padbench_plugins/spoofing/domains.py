"""Numbers the domains of a training set, for the methods that generalise across domains."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pad_bench.api import Context, Frames, UserError
from pad_bench.training.batches import Batch
from padbench_plugins.spoofing.options.domains import DomainOptions


def prepare_domains(
    train: Frames, options: DomainOptions, context: Context, *, with_one_domain: str
) -> dict[str, Any]:
    """Return the group numbers of the training set's domains, in rising order.

    `with_one_domain` tells the user what the method does if there is only one.
    """
    if options.domain_by != "domain" and not train.group_names(options.domain_by):
        raise UserError(
            f"No training sample has a {options.domain_by!r}. Set domain_by to a column of the "
            "manifest, or to an attribute of the dataset."
        )
    domains = np.unique(train.groups(options.domain_by)).tolist()
    if len(domains) == 1:
        context.note(f"The training set has one domain, so {with_one_domain}.")
    return {"domains": domains}


def domains_of(batch: Batch, options: DomainOptions, known: list[int]) -> Tensor:
    """Return the position of each image's domain among the `known` ones."""
    groups = batch.groups(options.domain_by)
    return torch.bucketize(groups, torch.tensor(known).to(groups.device, non_blocking=True))
