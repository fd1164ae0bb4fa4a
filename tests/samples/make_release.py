"""Writes the sample release for the current format: `python -m tests.samples.make_release`.

Run it when publishing a version with a new format. Keep the older samples, because every later version must verify
them.
"""

import tempfile
from pathlib import Path

from crowdgold_core.formats.releases.record import FORMAT_VERSION
from tests.helpers.environment import REPOSITORY_ROOT
from tests.helpers.installation import Installation

SAMPLE_RELEASE = Path(__file__).with_name(f"release-format-{FORMAT_VERSION}.zip")
DEMO_DIRECTORY = REPOSITORY_ROOT / "crowdgold/apps/system/demo"
NOUNS = ["soup", "film", "walk", "song", "book", "trip", "show", "game", "talk", "play", "gift", "view"]
LABELS_BY_TEMPLATE = {
    "The {} was lovely.": "joy",
    "The {} scared me.": "fear",
    "We cried because the {} had ended.": "sadness",
}
TRUTH = {text.format(thing): label for thing in NOUNS for text, label in LABELS_BY_TEMPLATE.items()}
SIMULATION_OPTIONS = "--workers 6 --spammers 1 --accuracy 0.9 --seed 1"


def main():
    assert not SAMPLE_RELEASE.exists(), f"{SAMPLE_RELEASE} exists, and a published sample is never replaced."
    with tempfile.TemporaryDirectory() as directory:
        crowdgold = Installation(Path(directory, "home"))
        gold = {f"We won prize number {number}!": "joy" for number in range(1, 21)}
        for name, labels in (("truth.tsv", TRUTH), ("gold.tsv", gold)):
            Path(directory, name).write_text("text\tlabel\n" + "".join(f"{text}\t{labels[text]}\n" for text in labels))
        Path(directory, "marks.jsonl").write_bytes((DEMO_DIRECTORY / "sentiml.jsonl").read_bytes())
        for command in (
            "import sample truth.tsv",
            "project create sentences --corpus sample --scheme plutchik8 --unit sentence",
            "gold add sentences gold.tsv",
            f"simulate sentences --truth truth.tsv {SIMULATION_OPTIONS}",
            "project create clauses --corpus sample --scheme plutchik8 --unit clause",
            "gold add clauses --from-project sentences",
            f"simulate clauses --truth truth.tsv {SIMULATION_OPTIONS}",
            "project create adaptive --corpus sample --scheme plutchik8 --unit sentence --policy adaptive",
            f"simulate adaptive --truth truth.tsv {SIMULATION_OPTIONS}",
            "demo",
            f"simulate demo-sentiml --truth marks.jsonl {SIMULATION_OPTIONS}",
            f"release clauses adaptive demo-sentiml --out {SAMPLE_RELEASE.name}",
        ):
            crowdgold(*command.split(), cwd=directory)
        SAMPLE_RELEASE.write_bytes(Path(directory, SAMPLE_RELEASE.name).read_bytes())


if __name__ == "__main__":
    main()
