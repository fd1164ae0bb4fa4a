"""Rejects API input that no view would read: unknown fields and parameters, and changes to read-only fields.

An operation accepts exactly what its OpenAPI description lists, so a view needs no code of its own for this.
"""

import json
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from importlib import import_module
from itertools import chain, islice
from typing import Any

from django.http import QueryDict
from django.urls import URLPattern, include
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request, override_method

from crowdgold.http.api_operations import ApiOperation, JsonSchema, get_operations
from crowdgold_core.exceptions import UserError

MAX_REPORTED_ERRORS = 5
MAX_QUOTED_LENGTH = 60
MAX_UNEXPECTED_BODY_BYTES = 2**16  # parsed only to name its fields
CSRF_FIELD = "csrfmiddlewaretoken"
FORM_KEY_INDEX = re.compile(r"\[[0-9]+\]")
FORM_KEY_NAME = re.compile(r"[^.\[]*")


def include_validated(module_name: str) -> Any:
    """Like Django's `include`, with input validation added to each view of the URLconf `module_name`."""
    return include([add_input_validation(pattern) for pattern in import_module(module_name).urlpatterns])


def add_input_validation(pattern: URLPattern) -> URLPattern:
    """Return `pattern` with a view that validates input after the permission checks and before its handler."""
    view_class: Any = getattr(pattern.callback, "cls", None)
    if view_class is None or not getattr(view_class, "validates_input", True):
        return pattern

    class ValidatingView(view_class):
        def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
            super().initial(request, *args, **kwargs)
            validate_input(self, request, pattern)

    ValidatingView.__name__ = view_class.__name__
    view = ValidatingView.as_view(**pattern.callback.initkwargs)  # type: ignore[attr-defined]
    return URLPattern(pattern.pattern, view, pattern.default_args, pattern.name)


def validate_input(view: Any, request: Request, pattern: URLPattern) -> None:
    """Raise `UserError` if `request` holds anything that the operation would ignore."""
    body_size = int(request.META.get("CONTENT_LENGTH") or 0)
    if not body_size and not request.query_params:
        return
    method = "get" if request.method == "HEAD" else str(request.method).lower()
    operation = get_operations(pattern).get(method)
    if operation is None:
        return
    errors = _find_query_errors(request.query_params, operation)
    if body_size:
        errors = chain(errors, _find_body_errors(view, request, operation, body_size))
    if messages := list(islice(errors, MAX_REPORTED_ERRORS)):
        raise UserError(" ".join(messages))


def _find_query_errors(query: QueryDict, operation: ApiOperation) -> Iterator[str]:
    for name, values in query.lists():
        schema = operation.query.get(name)
        if schema is None and name in (operation.body or {}).get("properties", ()):
            yield f"{_quote(name)} is a field of the body, not a query parameter."
        elif schema is None:
            yield _describe_unknown_name("query parameter", name, name, operation.query)
        elif len(values) > 1 and schema.get("type") != "array":
            yield f"The query parameter {_quote(name)} takes one value, got {len(values)}."
        elif values[0] and "enum" in schema and values[0] not in map(str, schema["enum"]):
            choices = ", ".join(map(str, schema["enum"]))
            yield f"The query parameter {_quote(name)} must be one of {choices}, got {_quote(values[0])}."


def _find_body_errors(view: Any, request: Request, operation: ApiOperation, body_size: int) -> Iterator[str]:
    if operation.body is None and body_size > MAX_UNEXPECTED_BODY_BYTES:
        yield f"This operation takes no body, got {body_size:,} bytes."
        return
    if operation.body and view.get_content_negotiator().select_parser(request, request.parsers) is None:
        return  # the view answers 415, after its own access checks
    data: Any = request.data
    if operation.body is None and data and not isinstance(data, dict):
        yield "This operation takes no body."
    if not isinstance(data, dict):
        return
    schema = operation.body or {"properties": {}}
    skipped_names = {CSRF_FIELD} if isinstance(data, QueryDict) else set()
    skipped_names.update(operation.read_only_fields)
    for name in data:
        if name in skipped_names:
            continue
        if name in operation.query and name not in schema.get("properties", ()):
            yield f"{_quote(name)} is a query parameter, not a field of the body."
        elif isinstance(data, QueryDict):
            yield from _find_form_field_errors(name, len(data.getlist(name)), schema)
        else:
            yield from _find_unknown_fields({name: data[name]}, schema, "")
    if echoed_fields := {name: data[name] for name in data if name in operation.read_only_fields}:
        yield from _find_changed_read_only_fields(view, request, operation, echoed_fields)


def _find_unknown_fields(value: object, schema: JsonSchema, location: str) -> Iterator[str]:
    if isinstance(value, list) and _has_members(schema.get("items")):
        for index, element in enumerate(value):
            yield from _find_unknown_fields(element, schema["items"], f"{location}[{index}]")
    elif isinstance(value, dict) and _has_members(schema):
        for name, member in value.items():
            member_location = f"{location}.{name}" if location else name
            member_schema = _get_member_schema(schema, name)
            if member_schema is None:
                yield _describe_unknown_name("field", member_location, name, schema["properties"])
            elif isinstance(member, dict | list):
                yield from _find_unknown_fields(member, member_schema, member_location)


def _has_members(schema: Any) -> bool:
    """Return whether `schema` names the fields of an object at any depth. A free-form value is its view's to check."""
    if not isinstance(schema, dict):
        return False
    return "properties" in schema or _has_members(schema.get("items") or schema.get("additionalProperties"))


def _get_member_schema(schema: JsonSchema, name: str) -> JsonSchema | None:
    if "properties" in schema:
        return schema["properties"].get(name)
    member_schema = schema.get("additionalProperties")
    return member_schema if isinstance(member_schema, dict) else {}


def _find_form_field_errors(key: str, value_count: int, schema: JsonSchema) -> Iterator[str]:
    """Follow a form's `key` through `schema`. DRF spells nested fields as `codes.completed` and `gold[0]text`."""
    remaining_key = f".{key}"
    while remaining_key:
        index = FORM_KEY_INDEX.match(remaining_key)
        if index and "items" in schema:
            schema, remaining_key = schema["items"], remaining_key[index.end() :]
            continue
        remaining_key = remaining_key.removeprefix(".")
        name = FORM_KEY_NAME.findall(remaining_key)[0]
        is_object = "properties" in schema or "additionalProperties" in schema
        member_schema = _get_member_schema(schema, name) if name and is_object else None
        if member_schema is None:
            yield _describe_unknown_name("field", key, name or key, schema.get("properties", ()))
            return
        schema, remaining_key = member_schema, remaining_key[len(name) :]
    if value_count > 1 and schema.get("type") != "array":
        yield f"The field {_quote(key)} takes one value, got {value_count}."


def _find_changed_read_only_fields(
    view: Any, request: Request, operation: ApiOperation, echoed_fields: dict[str, Any]
) -> Iterator[str]:
    """Compare `echoed_fields` with what a GET of the same URL returns now.

    A view's `live_fields` change while people work. In a whole object that is sent back they may be out of date.
    """
    with override_method(view, request, "GET") as get_request:
        current_fields = json.loads(JSONRenderer().render(view.get(get_request, **view.kwargs).data))
    is_whole_object = echoed_fields.keys() >= operation.read_only_fields.intersection(current_fields)
    live_fields = getattr(view, "live_fields", ()) if is_whole_object else ()
    for name, value in echoed_fields.items():
        current_value = current_fields.get(name)
        if value == current_value or (name in live_fields and type(value) is type(current_value)):
            continue
        if isinstance(request.data, QueryDict) and value in (str(current_value), json.dumps(current_value)):
            continue
        quoted_value = json.dumps(current_value, ensure_ascii=False)[:MAX_QUOTED_LENGTH]
        yield f"The field {_quote(name)} is read-only. Leave it out, or send its current value, {quoted_value}."


def _describe_unknown_name(kind: str, location: str, name: str, known_names: Collection[str]) -> str:
    message = f"Unknown {kind} {_quote(location)}."
    if matches := get_close_matches(name[:MAX_QUOTED_LENGTH].lower(), known_names, n=1):
        return f"{message} Did you mean `{matches[0]}`?"
    if known_names:
        return f"{message} Expected one of: {', '.join(known_names)}."
    return f"{message} None is expected here."


def _quote(text: str) -> str:
    return f"`{json.dumps(text[:MAX_QUOTED_LENGTH], ensure_ascii=False)[1:-1]}`"
