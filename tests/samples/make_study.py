"""Writes the current version's sample database and backup: `python -m tests.samples.make_study`.

Run it for each release that adds a migration. Keep the older samples, because every later version must open them.
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from tests.helpers.installation import Installation

SAMPLES_DIRECTORY = Path(__file__).parent
TRUTH = {
    f"{who} {what}": label
    for who in ("Zoë", "The cook", "Our neighbour", "My aunt")
    for what, label in [("sang all day.", "joy"), ("wept, alone.", "sadness"), ("hid from the storm.", "fear")]
}
GOLD = {f"We won prize number {number}!": "joy" for number in range(1, 13)}


def main():
    with tempfile.TemporaryDirectory() as directory:
        crowdgold = Installation(Path(directory, "home"))
        for name, labels in (("truth.tsv", TRUTH), ("gold.tsv", GOLD)):
            Path(directory, name).write_text("text\tlabel\n" + "".join(f"{text}\t{labels[text]}\n" for text in labels))
        for command in (
            "import sample truth.tsv",
            "project create sample --corpus sample --scheme plutchik8 --unit sentence",
            "gold add sample gold.tsv",
            "simulate sample --truth truth.tsv --workers 5 --spammers 1 --accuracy 1 --seed 1",
        ):
            crowdgold(*command.split(), cwd=directory)
        crowdgold("backup", SAMPLES_DIRECTORY / f"backup-{version('crowdgold')}.zip")
        with closing(sqlite3.connect(crowdgold.home / "crowdgold.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [f"{directory}/copy"])
        compressed = gzip.compress(Path(directory, "copy").read_bytes(), mtime=0)
        (SAMPLES_DIRECTORY / f"database-{version('crowdgold')}.sqlite3.gz").write_bytes(compressed)


if __name__ == "__main__":
    main()
