"""The import options on the preview page."""

from typing import Any

from django import forms

from corpus.services.text_files import CorpusImportOptions
from crowdgold_core import limits
from crowdgold_core.formats.tables import NO_COLUMN, InputTable

LANGUAGE_NAMES = {
    "en": "English", "ar": "Arabic", "zh": "Chinese", "nl": "Dutch", "fr": "French", "de": "German", "hi": "Hindi",
    "it": "Italian", "ja": "Japanese", "ko": "Korean", "fa": "Persian", "pl": "Polish", "pt": "Portuguese",
    "ru": "Russian", "es": "Spanish", "tr": "Turkish", "uk": "Ukrainian",
}  # fmt: skip
ENCODINGS = (
    "utf-8", "utf-16", "utf-16-le", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r",
    "mac-roman", "gb18030", "big5", "shift_jis", "euc_kr",
)  # fmt: skip
COLUMN_ROLES = ("text", "id", "genre")


def build_import_options(data: dict[str, Any]) -> CorpusImportOptions:
    """Build the import options from the validated `data` of the form or the API, whose fields have the same names."""
    return CorpusImportOptions(
        columns={role: column for role in COLUMN_ROLES if (column := data.get(f"{role}_column"))},
        header=data.get("header"),
        encoding=data.get("encoding") or None,
        language=data.get("language") or None,
        split_sentences=data.get("split_sentences", False),
        clean=data.get("clean", False),
        documents=data.get("documents") or None,
    )


class CorpusImportForm(forms.Form):
    name = forms.CharField(label="Name of the corpus", max_length=limits.MAX_NAME_LENGTH)
    language = forms.CharField(
        max_length=35,
        widget=forms.TextInput({"list": "languages"}),
        help_text="A code such as en, it or ru",
    )
    text_column = forms.CharField(required=False, widget=forms.Select)
    id_column = forms.CharField(required=False, widget=forms.Select)
    genre_column = forms.CharField(required=False, widget=forms.Select)
    header = forms.NullBooleanField(label="First row")
    encoding = forms.CharField(
        required=False, widget=forms.Select(choices=[("", "Find out"), *((name, name) for name in ENCODINGS)])
    )
    documents = forms.ChoiceField(
        label="One text is",
        required=False,
        choices=[
            ("", "A line, or the file if sentences are split"),
            ("line", "A line"),
            ("paragraph", "A paragraph"),
            ("file", "The whole file"),
        ],
    )
    split_sentences = forms.BooleanField(required=False, label="Split each text into sentences")

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        # Not declared above, where `clean` is a method's name.
        label = "Remove XML markup, (Applause), (Laughter) and extra spaces"
        self.fields["clean"] = forms.BooleanField(required=False, label=label)
        self.fields["header"].widget.choices = [("unknown", "Find out"), ("true", "Is a header"), ("false", "Is data")]

    def set_column_choices(self, table: InputTable) -> None:
        # By name where there is one, since the next file may have its columns in another order.
        has_names = bool(table.header_cells or table.source.names)
        columns = [
            (name if has_names and not name.isdecimal() and not name.startswith("column ") else str(number), name[:60])
            for number, name in enumerate(table.header, 1)
        ]
        for role in COLUMN_ROLES:
            detected_index = table.taken.get(role) if not self.data.get(f"{role}_column") else None
            automatic_label = "Find out" if detected_index is None else f"Found: {table.header[detected_index][:60]}"
            no_column_choices = [(NO_COLUMN, "None")] * (role != "text")
            self.fields[f"{role}_column"].widget.choices = [("", automatic_label), *columns, *no_column_choices]
