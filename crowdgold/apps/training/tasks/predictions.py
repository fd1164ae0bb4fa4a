from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from corpus.services import staged_uploads
from crowdgold.apps.training.models import TrainedModel
from crowdgold_core.accounts.models import User
from crowdgold_core.atomic_files import atomic_write
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.table_writers import write_csv
from crowdgold_core.formats.tables import read_table
from crowdgold_core.jobs.models import Job
from crowdgold_core.jobs.registry import register_job
from crowdgold_core.jobs.services.queue import enqueue_job
from crowdgold_core.ui.formatting import number


def enqueue_file_prediction(
    model: TrainedModel, user: User, file: UploadedFile, text_column: str = "", by_clause: bool = False
) -> Job:
    token = staged_uploads.stage_upload(user, [file], None).token
    options: dict[str, Any] = {"token": token, "model_id": model.pk, "text_column": text_column, "by_clause": by_clause}
    return enqueue_job(predict_file, title=f"Label {file.name} with {model.name}", user=user, **options)


@register_job("classifier.predict")
def predict_file(job: Job, token: str, model_id: int, text_column: str, by_clause: bool) -> dict[str, Any]:
    from classifier.model_file import read_model
    from classifier.table_prediction import INPUT_COLUMN_SPECS, predict_table

    model = TrainedModel.objects.filter(pk=model_id).first()
    if model is None:
        raise UserError("The model was deleted before the file was labelled.")
    # The staged upload is kept until it expires, so that the job can be rerun.
    upload = staged_uploads.load_staged_upload(token, job.user_id).files[0]
    table = read_table(upload.path, INPUT_COLUMN_SPECS, columns={"text": text_column}, name=upload.name)
    columns, rows = predict_table(read_model(model.path), table, by_clause=by_clause, progress=job.report_progress)
    relative_path = f"exports/{job.pk}.csv"
    (settings.FILES / "exports").mkdir(exist_ok=True)
    with atomic_write(settings.FILES / relative_path) as temporary_path:
        row_count = write_csv(temporary_path, columns, rows)
    message = " ".join([f"{number(row_count)} rows, labelled by the model.", *table.notes])
    return {
        "file": relative_path,
        "name": f"{slugify(Path(upload.name).stem) or 'texts'}-predicted.csv",
        "message": message,
    }
