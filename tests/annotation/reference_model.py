"""An independent reference model of assignment, trust and pay.

It stores only events, and shares no code with the product.
"""

from dataclasses import dataclass, field
from fractions import Fraction
from math import exp

THRESHOLD = Fraction(70, 100)
MAX_SHORTFALL = Fraction(3, 2)
MAX_CHECK_HITS = 4
GUESSING_ACCURACY = Fraction(1, 10)
FOLLOW_UP_RATIO = exp(2.8)


def compute_likelihood_ratio(earlier, later, accuracy=GUESSING_ACCURACY):
    """Return the likelihood ratio of the grades `later` under guessing at `accuracy` to a Polya urn initialized with
    `earlier`.
    """
    urn, ratio = {True: 4 + sum(earlier), False: 1 + len(earlier) - sum(earlier)}, Fraction(1)
    for grade in later:
        ratio *= (accuracy if grade else 1 - accuracy) / Fraction(urn[grade], sum(urn.values()))
        urn[grade] += 1
    return ratio


@dataclass(eq=False)
class ReferenceHit:
    worker: str
    kind: str
    shown: dict  # text -> whether it was shown as gold
    state: str = "open"  # or expired, or paid


@dataclass
class ReferenceModel:
    target: int
    gold: dict  # text -> the correct label, or None while it is retired
    hits: list = field(default_factory=list)
    answers: list = field(default_factory=list)  # (worker, text, label, shown as gold), in submission order
    hit_kinds: list = field(default_factory=list)  # of each answer
    rejected: set = field(default_factory=set)
    spared_until: dict = field(default_factory=dict)

    def count_paid_hits(self, worker, *kinds):
        return sum(
            hit.worker == worker and hit.state == "paid" and hit.kind in (kinds or hit.kind) for hit in self.hits
        )

    def get_judged_texts(self, worker):
        return {text for author, text, *_ in self.answers if author == worker}

    def is_graded(self, text, as_gold):
        return as_gold and self.gold[text] is not None

    def get_grades(self, worker):
        worker_answers = (answer[1:] for answer in self.answers if answer[0] == worker)
        return [label == self.gold[text] for text, label, as_gold in worker_answers if self.is_graded(text, as_gold)]

    def compute_shortfall(self, worker):
        grades = self.get_grades(worker)
        return len(grades) * THRESHOLD - sum(grades)

    def compute_guessing_ratios(self, worker):
        """Return the maximum likelihood ratio for a change to guessing: over all gold, and over the gold of ordinary
        HITs.
        """
        answers = zip(self.answers, self.hit_kinds, strict=True)
        kinds = [
            kind for (author, text, _, as_gold), kind in answers if author == worker and self.is_graded(text, as_gold)
        ]
        grades, overall, ordinary = self.get_grades(worker), 0, 0
        for start in range(10, len(grades)):
            if grades[start]:
                continue
            overall = max(overall, compute_likelihood_ratio(grades[:start], grades[start:]))
            if kinds[start] == "work" and "check" not in kinds[start:]:
                later = [grade for grade, kind in zip(grades[start:], kinds[start:], strict=True) if kind == "work"]
                ordinary = max(
                    ordinary,
                    *(compute_likelihood_ratio(grades[:start], later, p) for p in (GUESSING_ACCURACY, Fraction(4, 10))),
                )
        return overall, ordinary

    def has_accuracy_drop(self, worker):
        return max(self.compute_guessing_ratios(worker)) >= 60 * max(1, len(self.get_grades(worker)))

    def is_suspected(self, worker):
        return self.compute_guessing_ratios(worker)[0] >= FOLLOW_UP_RATIO

    def tainted(self, worker):
        return worker in self.rejected or self.compute_shortfall(worker) > 0 or self.has_accuracy_drop(worker)

    def state(self, worker):
        if worker in self.rejected:
            return "rejected"
        if not self.tainted(worker) or self.count_paid_hits(worker) < self.spared_until.get(worker, 0):
            return "active"
        if self.has_accuracy_drop(worker):
            return "stopped"
        has_used_all_checks = self.count_paid_hits(worker, "check") >= MAX_CHECK_HITS
        return "stopped" if has_used_all_checks or self.compute_shortfall(worker) > MAX_SHORTFALL else "active"

    def get_votes(self, text):
        """Return the valid labels of `text`, earliest first."""
        text_answers = (answer for answer in self.answers if answer[1] == text)
        return [
            label
            for author, _, label, as_gold in text_answers
            if not (self.is_graded(text, as_gold) or self.tainted(author))
        ]

    def get_label(self, text):
        counted = self.get_votes(text)[: self.target]
        return next((label for label in counted if counted.count(label) >= 2), "")

    def count_open_slots(self, text):
        leased = sum(hit.state == "open" and hit.shown.get(text) is False for hit in self.hits)
        return self.target - len(self.get_votes(text)) - leased

    def get_open_hit(self, worker):
        return next((hit for hit in self.hits if hit.worker == worker and hit.state == "open"), None)

    def release_lease(self, worker):
        if hit := self.get_open_hit(worker):
            hit.state = "expired"

    def submit(self, hit, labels):
        """Store the new `labels` of `hit` and pay it once, even if it has expired. Return whether any was new."""
        new_texts = [text for text in hit.shown if text not in self.get_judged_texts(hit.worker)]
        if hit.state == "paid" or not new_texts:
            return False
        hit.state = "paid"
        self.answers += [(hit.worker, text, labels[text], hit.shown[text]) for text in new_texts]
        self.hit_kinds += [hit.kind] * len(new_texts)
        if (newer_hit := self.get_open_hit(hit.worker)) and newer_hit.shown.keys() & set(new_texts):
            newer_hit.state = "expired"
        return True

    def reject(self, worker):
        self.rejected.add(worker)
        self.release_lease(worker)

    def reinstate(self, worker):
        self.rejected.discard(worker)
        self.spared_until[worker] = self.count_paid_hits(worker) + MAX_CHECK_HITS

    def regrade(self, text, label, workers):
        active = [worker for worker in workers if self.state(worker) == "active"]
        self.gold[text] = label
        for worker in active:
            if self.state(worker) != "active":
                self.release_lease(worker)
