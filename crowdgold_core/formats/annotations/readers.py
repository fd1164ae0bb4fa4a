"""Every format that annotations can be imported from."""

from collections.abc import Sequence
from pathlib import Path

from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.annotations.archives import extract_archives
from crowdgold_core.formats.annotations.doccano import read_doccano
from crowdgold_core.formats.annotations.imported_dataset import ImportedDataset, build_imported_dataset
from crowdgold_core.formats.annotations.label_studio import read_label_studio
from crowdgold_core.formats.annotations.sources import list_files_by_suffix
from crowdgold_core.formats.brat.reader import read_brat
from crowdgold_core.formats.mae.reader import read_mae
from crowdgold_core.schemes.scheme import Scheme

FORMATS = {
    "mae": "MAE 0.9 or 2.x: .xml files, with their .dtd",
    "brat": "brat: .txt and .ann files, with their annotation.conf",
    "label-studio": "Label Studio: the JSON export",
    "doccano": "doccano: the JSONL export, a file an annotator",
    "crowdflower": "CrowdFlower, Figure Eight or Appen: the Full report",
    "table": "A table of item, worker, label and perhaps text",
}


def read_imported_dataset(
    paths: Sequence[Path], format_name: str, scheme: Scheme | None, question: str | None = None
) -> ImportedDataset:
    """Read `paths`, which are files, directories or zips, in the format `format_name`.

    `question` is the column of a table or report that holds the answers.
    """
    if format_name not in FORMATS:
        raise UserError(f"There is no format {format_name!r}. There are: {', '.join(FORMATS)}.")
    with extract_archives(paths) as extracted_paths:
        match format_name:
            case "mae":
                return build_imported_dataset(read_mae(extracted_paths, scheme), scheme)
            case "brat":
                return build_imported_dataset(read_brat(extracted_paths, scheme), scheme)
            case "label-studio":
                return build_imported_dataset(read_label_studio(extracted_paths), scheme)
            case "doccano":
                return build_imported_dataset(read_doccano(extracted_paths), scheme)
        # This module imports numpy, which the pages that list the formats must not load.
        from crowdgold_core.formats.annotations.label_tables import (
            read_label_dataset,
            read_report_rows,
            read_table_rows,
        )

        files = list_files_by_suffix(extracted_paths, ".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")
        return read_label_dataset(
            files, read_table_rows if format_name == "table" else read_report_rows, scheme, question
        )
