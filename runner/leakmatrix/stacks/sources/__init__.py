"""Holds one provider for each kind of source."""

from leakmatrix.catalogue.sources import Source
from leakmatrix.stacks.sources import apt, image, path, pip, python, redist, url
from leakmatrix.stacks.sources.api import Provider

PROVIDERS: dict[str, Provider] = {
    "pip": pip.PipProvider(),
    "path": path.PathProvider(),
    "url": url.UrlProvider(),
    "apt": apt.AptProvider(),
    "redist": redist.RedistProvider(),
    "image": image.ImageProvider(),
    "python": python.PythonProvider(),
}
"""Each provider, under the key of `Source` that selects it."""


def provider_for(source: Source) -> Provider:
    """A source with no origin only adds `packages` or a `base`, so its provider supplies nothing."""
    return PROVIDERS[source.origins[0]] if source.origins else Provider()
