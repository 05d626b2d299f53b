"""Provides a component from a folder or an archive of the user's."""

from pathlib import Path

from leakmatrix.catalogue.sources import Source
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.archives import check_hash
from leakmatrix.stacks.folders import self_contained, signature
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.sources.api import FetchContext, Folder, Provider, Provision
from leakmatrix.stacks.unpack import unpack


class PathProvider(Provider):
    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        assert component.source.path
        path, cache, pins = Path(component.source.path), context.cache, context.pins
        if path.is_dir():
            return Provision([Folder(self_contained(cache, path), component.axis, is_wheel=False)])
        locked = pins.locked("archives", component.label)
        found = cache.file_hash(path)
        if wanted := component.source.sha256 or (locked if pins.frozen else None):
            check_hash(path.name, found, wanted, LeakmatrixError)
        folder = cache.folder("archives", found, lambda target: unpack(path, target, path.name))
        pins.learn("archives", component.label, found)
        return Provision([Folder.from_archive(folder, component.axis)])

    def local_state(self, source: Source) -> str:
        assert source.path
        return signature(Path(source.path))
