"""The API's JSON parser. It rejects bodies that are too large, or that SQLite or PostgreSQL cannot store."""

import re
from typing import IO, Any

import msgspec
from rest_framework import parsers
from rest_framework.exceptions import ParseError

from crowdgold_core import limits
from crowdgold_core.input_checks import exceeds_nesting_limit

ESCAPED_NUL_PATTERN = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
NESTING_ERROR_MESSAGE = f"The JSON is nested more than {limits.MAX_NESTING_DEPTH} levels deep."


class JSONParser(parsers.JSONParser):
    def parse(self, stream: IO[bytes], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read()
        # Values are counted before decoding, since "{}," takes 25 times its size in memory.
        if len(body) > limits.MAX_JSON_VALUES and sum(map(body.count, b"[{,")) > limits.MAX_JSON_VALUES:
            raise ParseError(f"The JSON holds more than {limits.MAX_JSON_VALUES:,} values. Send it in parts.")
        try:
            data = msgspec.json.decode(body)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from error
        except RecursionError:
            raise ParseError(NESTING_ERROR_MESSAGE) from None
        if b"\\u0000" in body and ESCAPED_NUL_PATTERN.search(body):
            raise ParseError("The JSON holds a NUL character.")
        if len(body) > limits.MAX_JSON_LIST_LENGTH or sum(map(body.count, b"[{")) > limits.MAX_NESTING_DEPTH:
            _check_depth_and_length(data)
        return data


def _check_depth_and_length(data: Any) -> None:
    """Raise `ParseError` if `data` is nested too deeply or has too long a list.

    A serializer checks a list's length only after it has validated every entry and built an error for each.
    """
    if exceeds_nesting_limit(data, _validate_container_lengths):
        raise ParseError(NESTING_ERROR_MESSAGE)


def _validate_container_lengths(containers: list[Any]) -> None:
    if max(map(len, containers)) > limits.MAX_JSON_LIST_LENGTH:
        raise ParseError(f"A list in the JSON has more than {limits.MAX_JSON_LIST_LENGTH:,} entries. Send it in parts.")
