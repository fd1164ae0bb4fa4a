"""Saves, serves and deletes trained models."""

import time

import msgspec
from django.http import FileResponse
from django.utils.text import slugify

from classifier.card import ModelCard, SuspectedLabelError
from crowdgold.apps.training.models import DoubtedItem, TrainedModel, get_models_directory
from crowdgold_core.accounts.models import User
from crowdgold_core.accounts.services import audit
from crowdgold_core.db.transactions import write_transaction
from crowdgold_core.exceptions import UserError

MIN_ORPHAN_AGE_SECONDS = 3_600  # a file is written shortly before its row


def save_model(model: TrainedModel, card: ModelCard, label_errors: list[SuspectedLabelError]) -> None:
    """Save `model` and its suspected label errors. The model file must already exist at `model.path`."""
    with write_transaction():
        model.card_json = msgspec.json.encode(card).decode()
        model.save()
        DoubtedItem.objects.bulk_create(_build_label_error_row(model, label_error) for label_error in label_errors)
        audit.record_event(model.owner, "model.trained", model.project_id, name=model.name)


def _build_label_error_row(model: TrainedModel, label_error: SuspectedLabelError) -> DoubtedItem:
    fields = msgspec.structs.asdict(label_error)
    example_id = fields.pop("id")
    return DoubtedItem(model=model, **{"item_id" if model.project_id else "external_id": example_id}, **fields)


def build_model_file_response(model: TrainedModel) -> FileResponse:
    if not model.path.is_file():
        raise UserError(f"The file of {model.name!r} is no longer on the server. Train the model again.")
    return FileResponse(
        model.path.open("rb"), as_attachment=True, filename=f"{slugify(model.name) or 'crowdgold'}.model"
    )


def delete_model(model: TrainedModel, actor: User) -> None:
    with write_transaction():
        audit.record_event(actor, "model.deleted", model.project_id, name=model.name)
        model.delete()
    model.path.unlink(missing_ok=True)


def delete_orphaned_model_files() -> None:
    """Delete the files of models that were deleted with their project."""
    referenced_paths = {model.path for model in TrainedModel.objects.only("job_id")}
    for path in set(get_models_directory().glob("*.model")) - referenced_paths:
        if path.stat().st_mtime < time.time() - MIN_ORPHAN_AGE_SECONDS:
            path.unlink(missing_ok=True)
