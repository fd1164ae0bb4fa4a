"""Random histories of a whole study, with its invariants checked after every step.

`STUDY_SEEDS=100-200 make test ARGS=tests/whole_study` tries other seeds.
"""

import os

import pytest

from annotation.selectors.project_status import get_project_status
from annotation.services.projects import update_project_settings
from crowdgold.apps.exports.services.releases.writer import create_release
from crowdgold_core.accounts.services.users import create_annotator
from crowdgold_core.formats.releases.verification import verify_release
from crowdgold_core.progress import ignore_progress
from tests.whole_study.invariants import assert_immediate_invariants, assert_recomputed_invariants
from tests.whole_study.state_machine import StudyStateMachine

FIRST_SEED, LAST_SEED = map(int, os.environ.get("STUDY_SEEDS", "1-4").split("-"))
SQLITE_ONLY_SEEDS = [pytest.param(seed, marks=pytest.mark.sqlite) for seed in range(FIRST_SEED + 1, LAST_SEED + 1)]
STEP_WEIGHTS = {
    "work": 12,
    "drain": 4,
    "adjudicate": 3,
    "decide_on_worker": 3,
    "submit_any_hit": 2,
    "expire_leases": 2,
    "edit_scheme": 2,
    "change_gold": 2,
    "change_pay": 2,
    "change_settings": 2,
    "take_clause_gold": 2,
    "recount_one_batch": 1,
    "withdraw_adjudication": 1,
    "add_gold": 1,
    "grow_gold": 1,
    "extend": 1,
    "erase_person": 1,
    "start_round": 1,
    "finish_round": 1,
    "make_main_job": 1,
}
# Fixed steps between the random ones, so that every history reaches all three projects.
MILESTONES = [("finish_round", "make_main_job"), ("work", "work", "drain", "take_clause_gold"), (), ("drain",)]
STEPS_PER_MILESTONE = 12


def generate_steps(rng):
    for index, milestone in enumerate(MILESTONES):
        step_count = STEPS_PER_MILESTONE if index else rng.randint(0, 3)
        yield from rng.choices(list(STEP_WEIGHTS), list(STEP_WEIGHTS.values()), k=step_count)
        yield from milestone


def finish_projects(study):
    for project in filter(None, (study.sentences, study.clauses)):
        update_project_settings(project, study.lead, budget=None, threshold=0, overrun=100)
        study.step_drain()
        for number in range(20):
            if get_project_status(project).name != "done":
                study.work(project, create_annotator(f"finisher {project.pk} {number}"), accuracy=1, hit_count=30)
                study.step_expire_leases()
                study.step_drain()


@pytest.mark.django_db
@pytest.mark.parametrize("seed", [FIRST_SEED, *SQLITE_ONLY_SEEDS])
def test_invariants_hold_after_every_step(lead, seed, tmp_path):
    study = StudyStateMachine(lead, seed)
    for step in generate_steps(study.rng):
        print(step)  # shown when the test fails
        study.take_step(step)
        assert_immediate_invariants(study)
        if step == "drain":
            assert_recomputed_invariants(study, tmp_path)
    assert len(study.step_counts) >= 8

    finish_projects(study)
    assert_immediate_invariants(study)
    assert_recomputed_invariants(study, tmp_path)
    projects = [project for project in (study.sentences, study.clauses) if project]
    assert [get_project_status(project).name for project in projects] == ["done"] * len(projects)
    if projects:
        create_release(projects, tmp_path / "release")
        assert verify_release(tmp_path / "release", ignore_progress).differences == []
