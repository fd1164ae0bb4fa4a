"""The release's README, which is also its dataset card for Hugging Face `datasets`."""

from collections.abc import Iterator

from crowdgold_core.formats.releases.citations import Fact
from crowdgold_core.formats.releases.markdown import build_table
from crowdgold_core.formats.releases.phrases import build_warnings, join_phrases
from crowdgold_core.scoring.splits import SPLIT_NAMES

CARD_FILE = "README.md"
HUGGING_FACE_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
FILE_DESCRIPTIONS = [
    ["`sbhm.txt` or `cbhm.txt`", "For labels: the sentence or clause corpus, laid out as Tafreshi and Diab's (2018)"],
    ["`corpus.jsonl`", "The corpus with each item's split, votes, confidence and how it was decided"],
    ["`splits/`", "The same as Parquet, a file a split. Votes, marks and distributions are JSON text."],
    ["`undecided.csv`, `.parquet`", "Judged items that got no label, each with the reason"],
    ["`judgments.csv`, `.parquet`", "Every judgment, gold and tainted ones too, under pseudonyms"],
    ["`workers.csv`", "Each worker's trust and taint"],
    ["`gold.jsonl`, `rulings.jsonl`", "The test questions, and the adjudicated answers"],
    ["`figures.json`, `tables/`", "Every figure, and the tables as CSV and LaTeX"],
    ["`guidelines/`", "Each version of what the workers read"],
    ["`rules.json`, `schemes/`, `record/`", "The record from which all the others follow"],
]


def build_card_template(release: Fact, projects: list[Fact]) -> str:
    first_directory, sizes = f"{projects[0]['folder']:s}", (*SPLIT_NAMES, "undecided", "judgments")
    rows = []
    for project in projects:
        rules, counts = project["rules"], [f"{project['counts'][name]:,}" for name in sizes]
        rows.append([f"`{project['folder']:s}`", f"{rules['unit']}", f"{rules['rule']}", *counts])
    parts = [
        "\n".join(["---", "configs:", *_build_configs(projects), "---"]),
        *build_warnings(projects),
        f"# {join_phrases(format(project['rules']['name']) for project in projects)}",
        f"Released on {release['date']} with Crowdgold {release['crowdgold']}, in format {release['format']}."
        " [DATA_STATEMENT.md](DATA_STATEMENT.md) says how the labels were made.",
        build_table(["Folder", "Unit", "Rule", *(name.capitalize() for name in sizes)], rows),
        "## Loading",
        "```python\n"
        f'datasets.load_dataset("path/to/this/folder", "{first_directory}")\n'
        f'pandas.read_parquet("{first_directory}/splits/train.parquet")\n'
        "```",
        "Parquet keeps a text such as NA and an id such as 007 as they are. In CSV, a text that a spreadsheet would"
        " run has an apostrophe before it.",
        "## Checking",
        "`crowdgold verify PATH` recomputes every trust score, label, split, table and figure from the record, and"
        " compares the labels and numbers in each file. `SHA256SUMS` covers the wording, except for the parts of the"
        " data statement that its authors complete.",
        "## In each folder",
        build_table(["File", "Holds"], FILE_DESCRIPTIONS),
    ]
    return "\n\n".join(parts) + "\n"


def _build_configs(projects: list[Fact]) -> Iterator[str]:
    """Yield the YAML configs.

    Empty tables are omitted, since `datasets` rejects them. No directory name has a period.
    """
    for project in projects:
        directory, counts = f"{project['folder']:s}", project["counts"]
        split_files = {
            HUGGING_FACE_SPLITS[split_name]: f"splits/{split_name}" for split_name in SPLIT_NAMES if counts[split_name]
        }
        other_configs = {f".{name}": {"train": name} for name in ("judgments", "undecided") if counts[name]}
        for suffix, files in ({"": split_files} | other_configs).items():
            yield f'- config_name: "{directory}{suffix}"'
            yield from ["  default: true"] * (project is projects[0] and not suffix)
            yield "  data_files:"
            for split, stem in files.items():
                yield from (f"  - split: {split}", f'    path: "{directory}/{stem}.parquet"')
