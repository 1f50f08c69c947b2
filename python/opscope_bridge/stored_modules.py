"""Imports a kernel's own modules as they were stored with it, whatever is on the disk now."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType


def remember_source(path: str, source: str) -> None:
    """Triton and torch.compile read a function's source, and find it here."""
    linecache.cache[path] = (len(source), None, source.splitlines(keepends=True), path)


class StoredSource(SourceLoader):
    def __init__(self, path: str, source: str) -> None:
        self.path = path
        self.source = source
        remember_source(path, source)

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.source.encode() if path == self.path else Path(path).read_bytes()


class StoredModules(MetaPathFinder):
    """An installed package comes first, as it does before the kernel's folder."""

    def __init__(self, folder: Path, sources: dict[str, str]) -> None:
        self.folder = folder
        self.sources = {folder / name: source for name, source in sources.items()}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        place = self.folder.joinpath(*fullname.split("."))
        files = [
            one for one in (place / "__init__.py", place.with_suffix(".py")) if one in self.sources
        ]
        if not files and not any(place in one.parents for one in self.sources):
            return None
        usual = PathFinder.find_spec(fullname, path)
        if usual and (Path(usual.origin) not in files if usual.origin else not files):
            return None
        if not files:  # A folder without an __init__.py, which this machine lacks.
            package = ModuleSpec(fullname, None, is_package=True)
            package.submodule_search_locations = [str(place)]
            return package
        loader = StoredSource(str(files[0]), self.sources[files[0]])
        return spec_from_file_location(fullname, files[0], loader=loader)


def run_file(name: str, path: str, source: str, modules: dict[str, str]) -> ModuleType:
    """Runs `source` as the file at `path`, which may have changed or be on another machine."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    sys.path.append(str(Path(path).parent))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), StoredModules(Path(path).parent, modules))
    remember_source(path, source)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module
