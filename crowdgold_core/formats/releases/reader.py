"""Reads a release's record, which is untrusted input. At most one batch of items is in memory."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from crowdgold_core import limits
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.releases import record
from crowdgold_core.formats.releases.credits import compute_recorded_credit
from crowdgold_core.formats.releases.record import (
    ReleaseItem,
    ReleaseJudgment,
    ReleaseManifest,
    ReleaseSettings,
    ReleaseWorker,
)
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme
from crowdgold_core.schemes.validation import validate_answer
from crowdgold_core.scoring.rule_versions import CURRENT_RULE_VERSIONS, RuleVersions

T = TypeVar("T")
MAX_LINE_BYTES = 64 * 2**20
BATCH_SIZE = 1_000
MAX_BATCH_BYTES = 2**21  # in a large study, each gold has thousands of judgments


class _ManifestVersions(msgspec.Struct):
    format: int
    rule_versions: dict[str, record.PositiveInt] = {}


def read_manifest(root: Path) -> ReleaseManifest:
    if not (root / record.MANIFEST_FILE).is_file():
        raise UserError(f"This is not a Crowdgold release: it has no {record.MANIFEST_FILE}.")
    _validate_versions(read_json(root, record.MANIFEST_FILE, _ManifestVersions))
    manifest = read_json(root, record.MANIFEST_FILE, ReleaseManifest)
    if len(set(manifest.projects)) < len(manifest.projects):
        raise UserError(f"{record.MANIFEST_FILE} names a project twice.")
    return manifest


def _validate_versions(versions: _ManifestVersions) -> None:
    if not 1 <= versions.format <= record.FORMAT_VERSION:
        advice = "Upgrade Crowdgold." if versions.format > record.FORMAT_VERSION else "No Crowdgold wrote that."
        raise UserError(
            f"This release has format {versions.format}, and this Crowdgold reads 1 to {record.FORMAT_VERSION}."
            f" {advice}"
        )
    if (versions.format == 1) == bool(versions.rule_versions):
        raise UserError(
            f"{record.MANIFEST_FILE} is damaged: `rule_versions` must be absent in format 1, and present after it."
        )
    supported_versions = CURRENT_RULE_VERSIONS._asdict()
    for rule_name, version in versions.rule_versions.items():
        max_version = supported_versions.get(rule_name, 0)
        if version > max_version:
            support = f"computes it up to version {max_version}" if max_version else "has no such rule"
            raise UserError(
                f"This release was made with version {version} of the rule {rule_name[:40]!a}, and this Crowdgold"
                f" {support}. Upgrade Crowdgold."
            )


def read_json(root: Path, name: str, target_type: type[T], max_bytes: int = limits.MAX_SCHEME_BYTES) -> T:
    if _require_file(root, name).stat().st_size > max_bytes:
        raise UserError(f"{name} is larger than {max_bytes // 2**20} MB, which no release's is.")
    return _decode_json(msgspec.json.Decoder(target_type), (root / name).read_bytes(), name)


def read_release_lines(root: Path, name: str) -> Iterator[bytes]:
    with _require_file(root, name).open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise UserError(
                    f"{name}, line {number} is longer than {MAX_LINE_BYTES // 2**20} MB, which no release's is."
                )
            yield line


def _require_file(root: Path, name: str) -> Path:
    if not (root / name).is_file():
        raise UserError(f"{name} is missing, and nothing can be recomputed without it.")
    return root / name


def _decode_json(decoder: "msgspec.json.Decoder[T]", data: bytes, location: str) -> T:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"{location} is damaged: {str(error)[: limits.MAX_NAME_LENGTH]!a}.") from None


class ProjectRecord:
    def __init__(self, root: Path, directory_name: str) -> None:
        self.root, self.folder = root, directory_name
        self.rule_versions = RuleVersions(**read_manifest(root).rule_versions)
        self.files = [
            f"{directory_name}/{name}" for name in (record.RULES_FILE, record.WORKERS_FILE, record.ITEMS_FILE)
        ]
        self.rules = read_json(root, f"{directory_name}/{record.RULES_FILE}", ReleaseSettings)
        self.schemes = [self._read_scheme(version) for version in range(1, self.rules.scheme_version + 1)]
        self.scheme = self.schemes[-1]
        if self.rules.rule != "acc2" and not self.scheme.labels:
            raise UserError(
                f"{directory_name}/{record.RULES_FILE}: the rule {self.rules.rule} needs a scheme of labels."
            )
        self.workers = self._read_workers()
        self.model = self._read_model() if self.rules.rule == "model" else None
        self._decoder = msgspec.json.Decoder(ReleaseItem)
        self._offsets = array("q", [0])
        for line in read_release_lines(root, f"{directory_name}/{record.ITEMS_FILE}"):
            self._offsets.append(self._offsets[-1] + len(line))
            if len(self._offsets) > 4 * limits.MAX_ROWS:
                raise UserError(f"{directory_name}/{record.ITEMS_FILE} has more lines than any project has items.")
        self._label_answer = lru_cache(maxsize=4096)(self._decode_label_answer)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def format_location(self, number: int) -> str:
        return f"{self.folder}/{record.ITEMS_FILE}, line {number}"

    def iterate_batches(self) -> Iterator[list[ReleaseItem]]:
        items = map(
            self._decode_item,
            read_release_lines(self.root, f"{self.folder}/{record.ITEMS_FILE}"),
            range(1, len(self) + 1),
        )
        start = 0
        while start < len(self):
            end = min(start + BATCH_SIZE, bisect_left(self._offsets, self._offsets[start] + MAX_BATCH_BYTES), len(self))
            yield list(islice(items, end - start))
            start = end

    def read_items(self, numbers: Iterable[int]) -> list[ReleaseItem]:
        items = []
        with (self.root / self.folder / record.ITEMS_FILE).open("rb") as file:
            for number in sorted(numbers):
                if number > len(self):
                    raise UserError(f"{self.format_location(number)} is missing, and another item refers to it.")
                file.seek(self._offsets[number - 1])
                items.append(self._decode_item(file.readline(), number))
        return items

    def decode_judgment_answer(self, judgment: ReleaseJudgment) -> Answer:
        """Return the decoded answer of `judgment`."""
        text = str(judgment.answer, "utf-8")
        return self._label_answer(text) if self.scheme.labels else decode_answer(text)

    def get_credit(self, item: ReleaseItem, judgment: ReleaseJudgment) -> int | None:
        """Return the credit of `judgment` against the gold of `item`, or None if it is a vote."""
        if not judgment.as_gold:
            return None
        return compute_recorded_credit(self.schemes, item, judgment, self.decode_judgment_answer(judgment))

    def validate_item(self, item: ReleaseItem) -> None:
        """Validate `item`, so that no later computation on it can fail."""
        try:
            for answer in (*(item.gold.answers if item.gold else ()), *([] if item.ruling is None else [item.ruling])):
                self._check_answer(answer, item.text)
            if len({judgment.worker for judgment in item.judgments}) < len(item.judgments):
                raise UserError("One worker has two judgments of this item.")
            previous_order = -1
            for judgment in item.judgments:
                if judgment.worker not in self.workers:
                    raise UserError(f"{judgment.worker[:40]!a} is not in {record.WORKERS_FILE}.")
                if judgment.order <= previous_order or judgment.scheme_version > self.rules.scheme_version:
                    raise UserError("Its judgments are out of order, or name a scheme that is not there.")
                previous_order, answer = judgment.order, self.decode_judgment_answer(judgment)
                if not self.scheme.labels:
                    self._check_answer(answer, item.text)
            if item.gold and (item.gold.scheme_version or 1) > self.rules.scheme_version:
                raise UserError(
                    f"Its gold has `scheme_version` {item.gold.scheme_version}, which is not in the release."
                )
            if (item.sentence and not self.rules.source) or (item.single and not item.sentence):
                raise UserError("It refers to a sentence project that is not there.")
            if any(len(pair) != 2 for pair in item.ranges or ()):
                raise UserError("A range is a start and an end.")
        except (UserError, msgspec.DecodeError, UnicodeError) as error:
            raise UserError(f"{self.format_location(item.number)}: {error}") from None

    def _decode_label_answer(self, text: str) -> Answer:
        return self._check_answer(decode_answer(text), "")

    def _check_answer(self, answer: Answer, text: str) -> Answer:
        if len(answer) > limits.MAX_MARKS:
            raise UserError(f"An answer may hold {limits.MAX_MARKS:,} marks.")
        validate_answer(self.scheme, answer, text, lenient=True)
        if attribute := self.scheme.label_attribute:
            labels = answer[0].attributes.get(attribute.name, ()) if answer else ()
            for label in [labels] if isinstance(labels, str) else labels:
                if label not in attribute.names:
                    raise UserError(f"{label[:40]!a} is not one of the scheme's labels.")
        return answer

    def _decode_item(self, line: bytes, number: int) -> ReleaseItem:
        item = _decode_json(self._decoder, line, self.format_location(number))
        if item.number != number:
            raise UserError(
                f"{self.format_location(number)} holds item {item.number}: a line was dropped, added or moved."
            )
        return item

    def _read_scheme(self, version: int) -> Scheme:
        self.files.append(name := f"{self.folder}/{record.SCHEME_FILE_TEMPLATE.format(version)}")
        scheme = read_json(self.root, name, Scheme, 4 * limits.MAX_SCHEME_BYTES)
        try:
            check_scheme(scheme)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        return scheme

    def _read_workers(self) -> dict[str, ReleaseWorker]:
        name, decoder, workers = (
            f"{self.folder}/{record.WORKERS_FILE}",
            msgspec.json.Decoder(ReleaseWorker),
            dict[str, ReleaseWorker](),
        )
        for number, line in enumerate(read_release_lines(self.root, name), 1):
            worker = _decode_json(decoder, line, f"{name}, line {number}")
            if workers.setdefault(worker.pseudonym, worker) is not worker or number > limits.MAX_ROWS:
                raise UserError(f"{name}, line {number}: this worker is listed twice, or there are too many.")
        return workers

    def _read_model(self) -> dict[str, Any]:
        self.files.append(name := f"{self.folder}/{record.MODEL_FILE}")
        return read_json(self.root, name, dict[str, Any], 4 * MAX_LINE_BYTES)
