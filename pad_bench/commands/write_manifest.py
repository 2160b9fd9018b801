"""The command `padbench data manifest`."""

from pathlib import Path

from pad_bench.api import UserError
from pad_bench.commands.arguments import Labels, Paths, as_list, output_file
from pad_bench.commands.decorator import command
from pad_bench.datasets.class_folders import assumptions, list_captures
from pad_bench.datasets.class_tree import read_class_tree
from pad_bench.datasets.loading import recognising_adapters
from pad_bench.datasets.manifest import MANIFEST_FILE_NAME
from pad_bench.datasets.manifest_writer import manifest_rows, refuse_to_overwrite, write_rows
from pad_bench.datasets.paths import existing_path
from pad_bench.registry import Registry
from pad_bench.report.formats import Report
from pad_bench.report.text.manifest_page import manifest_page
from pad_bench.tabular.labels import LabelMeanings


@command
def write_manifest(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    subjects: str = "auto",
    images: str = "auto",
    labels: Labels = None,
    plugins: Paths = (),
) -> Report:
    """Write the manifest that a folder of class folders stands for, so that it can be edited.

    Returns the manifest's rows. A file in no class folder gets an empty label. The manifest is
    `manifest.csv` in the folder, or else `out`. A file that has been edited is never overwritten.
    """
    root = existing_path(str(folder), "The folder", "Give the folder that holds the captures.")
    if not root.is_dir():
        raise UserError(f"{root} is a file. Give the folder that holds the captures.")
    file = output_file(out or root / MANIFEST_FILE_NAME, [".csv"])
    refuse_to_overwrite(file)
    if not out and (published := recognising_adapters(Registry(as_list(plugins)), root)):
        raise UserError(
            f"{root} holds {published[0].name}, which padbench reads without a manifest. If these "
            f"are your own files, confirm that with --out {file}."
        )

    tree = read_class_tree(root, LabelMeanings(labels))
    captures = list_captures(tree, subjects, images)
    if not captures:
        raise UserError(f"{root} holds no still and no video. Unpack any archives.")
    rows = manifest_rows(captures, root, file)
    write_rows(rows, file)
    return Report(rows, manifest_page(file, captures, assumptions(tree, captures)))
