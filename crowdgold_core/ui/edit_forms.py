"""Edit forms that apply only what their user changed, so that a stale form never undoes another's change."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError


class EditFormMixin(forms.BaseForm):
    """Renders each field's original value in a hidden input, for a three-way merge on submit."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def merge_changes(self, instance: object) -> dict[str, Any] | None:
        """Return the fields that the user edited and that differ from `instance`, or None after a conflict.

        Call it on a valid form, with `instance` read in the transaction that will save it. A field that was also
        changed by someone else gets an error and keeps what was typed; a second submit then replaces their value.
        """
        current_values = {name: getattr(instance, name) for name in self.fields}
        changes, conflicts = {}, []
        for name, current_value in current_values.items():
            typed_value = self.cleaned_data[name]
            original_value = self._get_original_value(name, current_value)
            if typed_value in (original_value, current_value):
                continue
            changes[name] = typed_value
            if original_value != current_value:
                conflicts.append(name)
        if not conflicts:
            return changes
        self._rebase_data(current_values, changes)
        for name in conflicts:
            shown_value = self.format_value(name, current_values[name])
            self.add_error(name, f"Someone changed this to “{shown_value}” after you opened the page.")
        labels = ", ".join(f"“{self[name].label}”" for name in conflicts)
        self.add_error(None, f"Nothing was saved, since someone else also changed {labels}. Save again to use yours.")
        return None

    def format_value(self, name: str, value: object) -> str:
        """Return `value` as the field `name` shows it."""
        if isinstance(value, bool):
            return "on" if value else "off"
        if value is None or value == "":
            return "empty"
        return str(dict(getattr(self.fields[name], "choices", ())).get(value, value))

    def _get_original_value(self, name: str, default: object) -> object:
        key = self.add_initial_prefix(name)
        try:
            return self.fields[name].to_python(self.data[key]) if key in self.data else default
        except ValidationError:
            return default

    def _rebase_data(self, current_values: Mapping[str, object], changes: Mapping[str, object]) -> None:
        """Make the form show `current_values` with the user's `changes` on top."""
        data = self.data.copy()  # type: ignore[attr-defined]
        for name, value in current_values.items():
            text = "" if value is None else str(value)
            data[self.add_initial_prefix(name)] = text
            if name not in changes:
                data[self.add_prefix(name)] = text
        self.data = data
