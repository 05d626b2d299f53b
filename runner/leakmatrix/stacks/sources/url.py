"""Provides a component from an archive at an address."""

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.archives import from_url
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.sources.api import FetchContext, Folder, Provider, Provision


class UrlProvider(Provider):
    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        url, sha256, pins = component.source.url, component.source.sha256, context.pins
        assert url and sha256
        if pins.locked("archives", component.label) != sha256 and pins.frozen:
            message = f"The lock file pins another sha256 for {component.label}"
            raise LeakmatrixError(message, "Run without --frozen.")
        pins.learn("archives", component.label, sha256)
        folder = from_url(context.cache, pins, url, sha256)
        return Provision([Folder.from_archive(folder, component.axis, (url, sha256))])
