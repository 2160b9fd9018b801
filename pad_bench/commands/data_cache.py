"""The command `padbench data cache`."""

import pandas as pd
from rich.filesize import decimal

from pad_bench.cache.folders import PARTS, clear_part, part_bytes
from pad_bench.commands.decorator import command
from pad_bench.report.formats import Report
from pad_bench.report.page import Page, Table, hint
from pad_bench.storage import cache_folder


@command
def data_cache(*, clear: bool = False) -> Report:
    """Measure the cache, and with `clear`, delete it. Returns one row for each part."""
    sizes = {part: part_bytes(part) for part in PARTS}
    lines = [[part, PARTS[part], decimal(size)] for part, size in sizes.items()]
    total = [["all", "", decimal(sum(sizes.values()))]]
    table = Table(["part", "content", "size"], [lines, total], text_columns=2, caption="The cache")
    if clear:
        for part in PARTS:
            clear_part(part)
        page: Page = [hint(f"Deleted from {cache_folder()}"), table]
    else:
        advice = "All of it can be made again. `padbench data cache --clear` deletes it."
        page = [hint(f"In {cache_folder()}"), table, hint(advice)]
    return Report(pd.DataFrame({"part": list(sizes), "bytes": list(sizes.values())}), page)
