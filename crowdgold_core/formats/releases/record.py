"""The part of a release that nothing else in it can give: rules, schemes, workers, items and judgments.

The field names are stored, so they keep their spelling. A new field needs a default, which is what older releases
mean. A change to what is computed from the record is a new rule version: see crowdgold_core.scoring.rule_versions.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from crowdgold_core.schemes.answers import Answer
from crowdgold_core.scoring.metrics.reference_annotation import ReferenceAnnotation
from crowdgold_core.scoring.trust import FULL_CREDIT

FORMAT_VERSION = 2
MANIFEST_FILE = "release.json"
# Paths in each project's directory.
RULES_FILE = "rules.json"
SCHEME_FILE_TEMPLATE = "schemes/version-{}.json"
WORKERS_FILE = "record/workers.jsonl"
ITEMS_FILE = "record/items.jsonl"
MODEL_FILE = "record/model.json"

MAX_PROJECTS = 100
DirectoryName = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9_-]{0,79}\Z")]
Count = Annotated[int, Meta(ge=0, le=2**62)]
PositiveInt = Annotated[int, Meta(ge=1, le=2**62)]
Percent = Annotated[int, Meta(ge=0, le=100)]


class StrictStruct(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class ReleaseManifest(StrictStruct):
    format: int
    crowdgold: str  # the version that wrote it
    date: str
    seed: int  # of the splits
    projects: Annotated[list[DirectoryName], Meta(min_length=1, max_length=MAX_PROJECTS)]  # a source before its clauses
    rule_versions: dict[str, PositiveInt] = {}  # by field of RuleVersions; absent in format 1


class ReleaseAdaptiveSettings(StrictStruct):
    allowance: float | None
    sure_at: Percent
    cap: Count
    audit_percent: Percent


class ReleasePay(StrictStruct):
    hit: str  # the lowest pay of a submitted HIT; in format 1, the project's setting
    currency: str
    hourly: str | None  # at the median time
    max_hit: str = ""  # the highest pay, if it differs
    base_reward: bool = False  # some workers had a platform's base reward


class ReleaseSettings(StrictStruct):
    name: str
    corpus: str
    language: str
    unit: Literal["sentence", "clause", "document"]
    splitter: str  # that cut the clauses
    items: Count  # in the project, judged or not
    source: DirectoryName | None  # the sentence project from which single-clause sentences inherit labels
    policy: Literal["default", "paper", "adaptive"]
    rule: Literal["acc2", "majority", "trust", "model"]
    judgments: Count
    threshold: Percent
    adaptive: ReleaseAdaptiveSettings | None
    scheme_version: PositiveInt
    earlier: ReferenceAnnotation
    pay: ReleasePay | None  # None if no person submitted a HIT here
    simulated: bool
    unfinished: Count = 0  # items that still needed judgments
    clause_origins: dict[Literal["file", "splitter", "lead"], Count] = {}  # items, by who cut them
    paper_layout: bool = True  # whether a project of labels has sbhm.txt or cbhm.txt, which hold one label per item


class ReleaseWorker(StrictStruct):
    pseudonym: str
    came_by: Literal["team", "invitation", "public", "prolific", "platform", "import", "simulation"]
    rejected: bool = False  # by a lead
    reported_trust: Annotated[float, Meta(ge=0, le=1)] | None = None  # by the platform that their work came from
    reported_taint: bool = False


class ReleaseJudgment(StrictStruct):
    order: Count  # higher is later
    worker: str
    answer: Raw  # an Answer, left as text since equal ones are then read once
    scheme_version: PositiveInt
    started_at: str = ""
    submitted_at: str = ""
    as_gold: bool = False
    suggested: bool = False  # some of its marks were accepted from the editor's suggestions
    hit_kind: str = ""  # of its HIT; empty if that was not recorded, as for imported work and before trust rule 2
    pilot_round: Count = 0  # for a vote that was given in a pilot
    # The grade that it had before an upgrade repaired its gold, where the gold would now give another.
    kept_credit: Annotated[int, Meta(ge=0, le=FULL_CREDIT)] | None = None


class ReleaseGold(StrictStruct):
    answers: Annotated[tuple[Answer, ...], Meta(min_length=1)]
    reason: str = ""
    retired: bool = False
    vouched: bool = False  # a lead has read its misses and confirmed its answer
    scheme_version: PositiveInt | None = None  # later questions are not graded; absent under grading rule 1
    embedded: bool = False  # workers saw it inside another sentence
    origin: Literal["", "pilot", "sentence", "votes"] = ""  # whose judgments gave its answer; empty for a lead's own


class ReleaseItem(StrictStruct):
    number: PositiveInt  # its line in the file
    id: str
    text: str  # for a clause, its whole sentence
    target: Count
    genre: str = ""
    sentence_id: str = ""
    ranges: list[list[int]] | None = None
    outside: bool = False  # gold that is not part of the corpus
    audit: bool = False
    columns: dict[str, Any] = {}  # of the reference annotation
    twin: PositiveInt | None = None  # the duplicate in this project whose label it inherits
    sentence: PositiveInt | None = None  # its sentence, in the source project
    single: bool = False  # it is that sentence's only clause, and inherits its label
    prior: dict[str, float] | None = None
    gold: ReleaseGold | None = None
    ruling: Answer | None = None
    judgments: list[ReleaseJudgment] = []

    @property
    def right(self) -> tuple[Answer, ...]:
        return self.gold.answers if self.gold and not self.gold.retired else ()

    @property
    def is_counted(self) -> bool:
        """Whether metrics and tables include the item."""
        return not self.outside and bool(self.judgments or self.ruling is not None or self.twin or self.single)
