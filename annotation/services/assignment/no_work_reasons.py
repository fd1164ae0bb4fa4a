"""The reasons why a worker gets no HIT, and the message for each."""

from enum import StrEnum


class NoWorkReason(StrEnum):
    PREPARING = "preparing"
    PAUSED = "paused"
    LEASED = "leased"
    HELD = "held"
    DONE = "done"
    NO_WORK = "no_work"
    NO_GOLD = "no_gold"
    NO_BUDGET = "no_budget"
    OVERRUN = "overrun"
    CAP = "cap"
    STOPPED = "stopped"
    LEFT = "left"
    NETWORK = "network"
    UNFINISHED = "unfinished"


# Seconds until the client should retry. Any other reason is final.
RETRY_SECONDS = {
    NoWorkReason.PREPARING: 2,
    NoWorkReason.PAUSED: 15,
    NoWorkReason.LEASED: 5,
    NoWorkReason.HELD: 30,
    NoWorkReason.UNFINISHED: 30,
}

NO_WORK_MESSAGES = {
    NoWorkReason.UNFINISHED: "There is no new HIT for you, but your unfinished one can still be submitted.",
    NoWorkReason.PREPARING: "The study is still being set up. Work starts here by itself.",
    NoWorkReason.PAUSED: "The lead has paused the study. Work goes on here by itself when they resume it.",
    NoWorkReason.LEASED: "The remaining items are with other annotators for now. If any come back, they appear here.",
    NoWorkReason.HELD: "Too many of your answers differed from the known ones. The lead will decide how to go on.",
    NoWorkReason.DONE: "Every item has been judged. Thank you for your work.",
    NoWorkReason.NO_WORK: "You have judged every item that is left. Thank you for your work.",
    NoWorkReason.NO_GOLD: "You have done as much as one annotator can in this study. Thank you for your work.",
    NoWorkReason.NO_BUDGET: "The study has bought all the work that it can pay for. Thank you for yours.",
    NoWorkReason.OVERRUN: "The study is taking no more work for now. Thank you for yours.",
    NoWorkReason.CAP: "You have reached this study's limit of HITs for one annotator. Thank you for your work.",
    NoWorkReason.LEFT: "You have finished this study. Thank you for your work.",
    NoWorkReason.NETWORK: (
        "Too many newcomers from your network missed the known answers. The study's lead can let you in."
    ),
    NoWorkReason.STOPPED: "You cannot take more work in this study. Every HIT that you submitted is still paid.",
}
