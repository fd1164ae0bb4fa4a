from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from corpus.forms import LANGUAGE_NAMES, CorpusImportForm, build_import_options
from corpus.models import Corpus
from corpus.services import staged_uploads
from corpus.services.corpora import get_visible_corpora
from corpus.services.text_files import CorpusImportFile, CorpusImportOptions, TextFileReader
from corpus.tasks.imports import enqueue_corpus_import
from crowdgold_core import limits
from crowdgold_core.accounts.permissions import AuthenticatedRequest, lead_required
from crowdgold_core.exceptions import UserError
from crowdgold_core.formats.tables import SENTENCE_ID, TEXT, read_table
from crowdgold_core.ui.parameters import parse_unsigned_int

PREVIEW_ROW_COUNT = 8
MAX_PREVIEW_COLUMNS = 12


def _get_target_corpus(request: AuthenticatedRequest) -> Corpus | None:
    """Return the existing corpus that the files are added to, or None for a new one."""
    corpus_id = parse_unsigned_int(request.GET.get("corpus", ""))
    return None if corpus_id is None else get_object_or_404(get_visible_corpora(request.user), pk=corpus_id)


@lead_required
def upload_files(request: AuthenticatedRequest) -> HttpResponse:
    corpus = _get_target_corpus(request)
    error_message = ""
    if request.method == "POST":
        clauses = request.FILES.getlist("clauses")
        try:
            staged_upload = staged_uploads.stage_upload(
                request.user, request.FILES.getlist("files"), clauses[0] if clauses else None
            )
            return redirect(
                reverse("corpus-preview", args=[staged_upload.token]) + (f"?corpus={corpus.pk}" if corpus else "")
            )
        except UserError as error:
            error_message = str(error)
    context = {"corpus": corpus, "problem": error_message, "most_bytes": limits.MAX_UPLOAD_BYTES}
    return render(request, "corpus/upload.html", context, status=400 if error_message else 200)


@lead_required
def preview_import(request: AuthenticatedRequest, token: str) -> HttpResponse:
    staged_upload = staged_uploads.load_staged_upload(token, request.user.pk)
    corpus = _get_target_corpus(request)
    first_file = next(file for file in (*staged_upload.files, staged_upload.clauses) if file)
    fixed_values = {"name": corpus.name, "language": corpus.language} if corpus else {}
    form = CorpusImportForm(
        {"name": _suggest_corpus_name(first_file), "language": "en", **request.POST.dict(), **fixed_values}
    )
    is_valid = form.is_valid()
    options = build_import_options(form.cleaned_data)
    context: dict[str, Any] = {"form": form, "corpus": corpus, "received": staged_upload, "languages": LANGUAGE_NAMES}
    try:
        if staged_upload.files:
            context |= _build_preview_context(first_file, options, form)
        if staged_upload.clauses:
            read_table(
                staged_upload.clauses.path,
                [SENTENCE_ID, TEXT],
                encoding=options.encoding,
                name=staged_upload.clauses.name,
            )
        if is_valid and "import" in request.POST:
            name = form.cleaned_data["name"]
            if not corpus and Corpus.objects.filter(name=name).exists():
                raise UserError(
                    f"There is a corpus called {name!r} already. Choose another name, or add from its page."
                )
            return redirect("job", enqueue_corpus_import(name, staged_upload, options, request.user).pk)
    except UserError as error:
        context["problem"] = str(error)
    return render(request, "corpus/preview.html", context)


def _suggest_corpus_name(file: CorpusImportFile) -> str:
    stem = " ".join(Path(file.name).stem[: limits.MAX_NAME_LENGTH - 10].split()) or "corpus"
    existing_names = set(Corpus.objects.filter(name__startswith=stem).values_list("name", flat=True))
    return next(
        name
        for name in (stem, *(f"{stem} {number}" for number in range(2, len(existing_names) + 3)))
        if name not in existing_names
    )


def _build_preview_context(
    file: CorpusImportFile, options: CorpusImportOptions, form: CorpusImportForm
) -> dict[str, Any]:
    try:
        reader = TextFileReader(file, options)
    except UserError:
        # The user needs the list of columns to correct a wrong or missing one.
        with suppress(UserError):
            form.set_column_choices(
                read_table(
                    file.path, [TEXT.make_optional()], header=options.header, encoding=options.encoding, name=file.name
                )
            )
        raise
    form.set_column_choices(reader.table)
    texts = list(islice(reader, PREVIEW_ROW_COUNT))
    extra_column_names = list(dict.fromkeys(name for text in texts for name in text.columns))
    return {
        "table": reader.table,
        "taken": reader.description.columns,
        "notes": reader.notes,
        "others": extra_column_names[:MAX_PREVIEW_COLUMNS],
        "more_columns": max(0, len(extra_column_names) - MAX_PREVIEW_COLUMNS),
        "rows": [
            (text, [text.columns.get(name, "") for name in extra_column_names[:MAX_PREVIEW_COLUMNS]]) for text in texts
        ],
    }
