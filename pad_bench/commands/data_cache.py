"""`padbench data cache`"""

import pandas as pd
from rich.filesize import decimal

from pad_bench.cache.folders import PARTS, clear_part, part_bytes
from pad_bench.commands import rows_of
from pad_bench.report.formats import Report, Table
from pad_bench.storage import cache_folder


def report(*, clear: bool = False) -> Report:
    """The cache's size, or with `clear` what was deleted: one row per part."""
    sizes = {part: part_bytes(part) for part in PARTS}
    for part in PARTS if clear else ():
        clear_part(part)
    lines = [[part, PARTS[part], decimal(size)] for part, size in sizes.items()]
    total = [["all", "", decimal(sum(sizes.values()))]]
    offer = "All of it can be made again. `padbench data cache --clear` deletes it."
    return Report(
        pd.DataFrame({"part": list(sizes), "bytes": list(sizes.values())}),
        [
            f"{'Deleted from' if clear else 'In'} {cache_folder()}",
            Table(["part", "content", "size"], [lines, total], text_columns=2),
            *[offer] * (not clear),
        ],
    )


data_cache = rows_of(report)
