"""`padbench data remove`"""

import pandas as pd

from pad_bench.api.errors import unknown_name_error
from pad_bench.commands import rows_of
from pad_bench.datasets.locations import read_locations, set_location
from pad_bench.report.formats import Report


def report(name: str) -> Report:
    """Forget where a dataset lies. Its files stay."""
    known, name = read_locations(), name.lower()
    if name not in known:
        raise unknown_name_error("registered dataset", name, known)
    set_location(name, None)
    rows = pd.DataFrame([{"dataset": name, "path": str(known[name])}])
    return Report(rows, [f"Forgot {name}. Its files stay in {known[name]}"])


remove_data = rows_of(report)
