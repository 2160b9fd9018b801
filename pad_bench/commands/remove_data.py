"""The command `padbench data remove`."""

import pandas as pd

from pad_bench.api import unknown_name_error
from pad_bench.commands.decorator import command
from pad_bench.datasets.locations import read_locations, set_location
from pad_bench.report.formats import Report


@command
def remove_data(name: str) -> Report:
    """Forget where a dataset is stored. Its files stay. Returns one row."""
    locations, name = read_locations(), name.lower()
    if name not in locations:
        raise unknown_name_error("registered dataset", name, locations)
    set_location(name, None)
    rows = pd.DataFrame([{"dataset": name, "path": str(locations[name])}])
    return Report(rows, [f"Forgot {name}. Its files stay in {locations[name]}"])
