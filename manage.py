#!/usr/bin/env python
"""Crowdgold's commands and Django's. Bare `check` recounts the data; `check --deploy` is Django's."""

import os
import sys

from crowdgold import cli
from crowdgold_core.exceptions import UserError

DJANGO_CHECK_OPTIONS = {"--deploy", "--tag", "--list-tags", "--database", "--fail-level"}


def main(arguments: list[str]) -> None:
    name = arguments[0] if arguments else ""
    for_django = name == "check" and any(word.partition("=")[0] in DJANGO_CHECK_OPTIONS for word in arguments)
    if name in cli.COMMAND_MODULES and not for_django:
        cli.main(arguments)
        return
    if arguments in ([], ["help"], ["--help"], ["-h"]):
        cli.main(["--help"], standalone_mode=False)
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdgold.settings")
    try:
        execute_from_command_line(["manage.py", *arguments])
    except UserError as refusal:
        sys.exit(f"Error: {refusal}")


if __name__ == "__main__":
    main(sys.argv[1:])
