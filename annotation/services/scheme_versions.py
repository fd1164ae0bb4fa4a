"""Creates new versions of a project's labels and guidelines."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import msgspec

from annotation.models import Gold, Project, SchemeVersion
from annotation.services.assignment.lock import lock_project
from annotation.services.inherited_labels import check_inherited_labels, inherit_labels
from annotation.services.item_targets import apply_settings_to_items
from annotation.services.recomputations import schedule_item_recomputation
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.exceptions import UserError
from crowdgold_core.schemes.answers import Answer, decode_answer
from crowdgold_core.schemes.scheme import Scheme
from crowdgold_core.schemes.scheme_validation import check_scheme
from crowdgold_core.scoring.grading import get_grading_signature


def encode_scheme(scheme: Scheme) -> str:
    check_scheme(scheme)
    return msgspec.json.encode(scheme).decode()


class SchemeRevision(NamedTuple):
    project: Project
    scheme: Scheme

    @property
    def changes_grading(self) -> bool:
        return get_grading_signature(self.scheme) != get_grading_signature(self.project.scheme)


@contextmanager
def lock_scheme(project: Project) -> Iterator[None]:
    """Lock `project` with the projects that share its labels: clause projects first, by id, then their source."""
    dependent_ids = list(project.dependents.order_by("pk").values_list("pk", flat=True))
    with ExitStack() as locks:
        for project_id in (*dependent_ids, project.pk):
            locks.enter_context(lock_project(project_id))
        project.refresh_from_db()
        if project.source_id:
            locks.enter_context(lock_project(project.source_id))
        yield


def revise_scheme(project: Project, scheme: Scheme, user: User | None) -> None:
    """Make `scheme` the project's next version. Its clause projects inherit the change, and gold is regraded."""
    with lock_scheme(project):
        for revision in plan_revisions(project, scheme):
            _save_revision(revision, user)


def plan_revisions(project: Project, scheme: Scheme) -> list[SchemeRevision]:
    """Return the new scheme of `project` and of each clause project that it changes. Writes nothing.

    Raises `UserError` if a stored answer would become invalid.
    """
    if encode_scheme(scheme) == project.scheme_json:
        return []
    _check_revision(project, scheme)
    if project.source_id:
        check_inherited_labels(scheme, Project.objects.get(pk=project.source_id))
    revisions = [SchemeRevision(project, scheme)]
    for dependent in project.dependents.order_by("pk"):
        try:
            inherited_scheme = inherit_labels(dependent.scheme, project.scheme, scheme)
            check_scheme(inherited_scheme)
            _check_revision(dependent, inherited_scheme)
        except UserError as error:
            raise UserError(f"The clause project {dependent.name!r} inherits these labels. {error}") from None
        if inherited_scheme != dependent.scheme:
            revisions.append(SchemeRevision(dependent, inherited_scheme))
    return revisions


def _check_revision(project: Project, scheme: Scheme) -> None:
    if project.rule != Project.Aggregation.ACC2 and not scheme.label_attribute:
        raise UserError(f"This project's rule, {project.rule}, needs a scheme that gives an item one label.")
    if _collect_scheme_elements(project.scheme) - _collect_scheme_elements(scheme):
        _validate_stored_answers(project, scheme)


def _save_revision(revision: SchemeRevision, user: User | None) -> None:
    project, scheme_json = revision.project, encode_scheme(revision.scheme)
    with lock_project(project.pk) as queue:
        if revision.changes_grading:
            apply_settings_to_items(project, queue, None)  # votes are compared as grades are, so results can change too
            project.gold.update(pending=Gold.Pending.REGRADE)
            schedule_item_recomputation(project.pk, project.gold.values_list("pk", flat=True), urgent=True)
        project.scheme_json, project.scheme_version = scheme_json, project.scheme_version + 1
        project.save(update_fields=["scheme_json", "scheme_version"])
        SchemeVersion.objects.create(
            project=project, number=project.scheme_version, scheme_json=scheme_json, author=user
        )
        audit.record_event(user, "scheme.revised", project.pk, version=project.scheme_version)


def _collect_scheme_elements(scheme: Scheme) -> set[tuple[object, ...]]:
    """Return the layers, endpoints and attribute values of `scheme` that stored answers may refer to."""
    elements: set[tuple[object, ...]] = {("labels only",)} if scheme.label_attribute else set()
    for layer in scheme.layers:
        elements |= {(layer.name, layer.kind), *((layer.name, "end", endpoint.name) for endpoint in layer.ends)}
        for attribute in layer.attributes:
            elements |= {(layer.name, attribute.name, attribute.multiple, value) for value in attribute.names or ("",)}
    return elements


def _validate_stored_answers(project: Project, scheme: Scheme) -> None:
    """Raise `UserError` if a stored answer of `project` uses an element that `scheme` removes or changes."""
    for answer in _iterate_stored_answers(project):
        if project.scheme.label_attribute and not scheme.label_attribute:
            raise UserError("This project already has answers to its one question, so it cannot take more questions.")
        for mark in answer:
            layer = scheme.layer.get(mark.layer)
            if layer is None or layer.kind != project.scheme.layer[mark.layer].kind:
                raise UserError(
                    f"The layer {mark.layer!r} is in use, so it cannot be removed, renamed or changed in kind."
                )
            for endpoint in mark.ends.keys() - {endpoint.name for endpoint in layer.ends}:
                raise UserError(f"The link end {endpoint!r} is in use, so it cannot be removed or renamed.")
            for name, attribute_value in mark.attributes.items():
                attribute = layer.attribute.get(name)
                if attribute is None or attribute.multiple == isinstance(attribute_value, str):
                    raise UserError(f"{name!r} has answers, so it cannot be removed, renamed or ticked differently.")
                for value in (attribute_value,) if isinstance(attribute_value, str) else attribute_value:
                    if value and attribute.values and value not in attribute.names:
                        raise UserError(f"The label {value!r} is in use, so it cannot be removed or renamed.")


def _iterate_stored_answers(project: Project) -> Iterator[Answer]:
    for gold in project.gold.all():
        yield from gold.right
    for answers in (project.judgment_set, project.rulings):
        yield from map(decode_answer, answers.values_list("answer", flat=True).distinct().iterator())
