"""The query parameters and body fields of each API operation, read from its own OpenAPI description."""

import threading
from functools import cache
from typing import Any, NamedTuple

from django.urls import URLPattern
from drf_spectacular.generators import SchemaGenerator

JsonSchema = dict[str, Any]
# drf-spectacular keeps the state of a run on the view classes, so two runs must not overlap.
SCHEMA_GENERATION_LOCK = threading.Lock()


class ApiOperation(NamedTuple):
    query: dict[str, JsonSchema]
    body: JsonSchema | None
    # Top-level fields that a GET of the same URL returns and that `body` does not accept.
    read_only_fields: frozenset[str]


@cache
def get_operations(pattern: URLPattern) -> dict[str, ApiOperation]:
    """Return the operations of `pattern` by lower-case HTTP method, with every `$ref` resolved."""
    with SCHEMA_GENERATION_LOCK:
        document = SchemaGenerator(patterns=[pattern]).get_schema(public=True)
    components = document["components"].get("schemas", {})
    descriptions: dict[str, JsonSchema] = next(iter(document["paths"].values()), {})
    representation = _get_content_schema(descriptions.get("get", {}).get("responses", {}).get("200"), components)
    returned_fields = frozenset((representation or {}).get("properties", ()))
    operations = {}
    for method, description in descriptions.items():
        parameters = description.get("parameters", ())
        query = {parameter["name"]: parameter["schema"] for parameter in parameters if parameter["in"] == "query"}
        body = _get_content_schema(description.get("requestBody"), components)
        read_only_fields = frozenset[str]()
        if body and method in ("put", "patch"):
            read_only_fields = returned_fields.difference(body.get("properties", ()))
        operations[method] = ApiOperation(query, body, read_only_fields)
    return operations


def _get_content_schema(message: JsonSchema | None, components: dict[str, JsonSchema]) -> JsonSchema | None:
    for media_type in (message or {}).get("content", {}).values():
        return _resolve_references(media_type["schema"], components)
    return None


def _resolve_references(schema: JsonSchema, components: dict[str, JsonSchema]) -> JsonSchema:
    if "$ref" in schema:
        return _resolve_references(components[schema["$ref"].rpartition("/")[2]], components)
    if len(schema.get("allOf", ())) == 1:  # how OpenAPI 3.0 puts a description beside a reference
        return _resolve_references(schema["allOf"][0], components)
    resolved = dict(schema)
    if "properties" in schema:
        resolved["properties"] = {
            name: _resolve_references(member, components) for name, member in schema["properties"].items()
        }
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            resolved[keyword] = _resolve_references(schema[keyword], components)
    return resolved
