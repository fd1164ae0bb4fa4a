"""Imports the modules with which each app registers its tasks and its erasure hooks."""

import pkgutil
from collections.abc import Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def import_submodules(packages: Iterable[str], subpackage_name: str) -> Iterator[ModuleType]:
    """Import and yield each module in the subpackage `subpackage_name` of each of `packages`."""
    for package in packages:
        spec = find_spec(f"{package}.{subpackage_name}")
        if spec and spec.submodule_search_locations:
            for module_info in pkgutil.iter_modules(spec.submodule_search_locations):
                yield import_module(f"{spec.name}.{module_info.name}")
