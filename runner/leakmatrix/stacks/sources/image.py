"""Provides a component through a ready image that holds it."""

from leakmatrix.catalogue.sources import Source
from leakmatrix.stacks.sources.api import Provider, SystemNeeds


class ImageProvider(Provider):
    def system_needs(self, source: Source) -> SystemNeeds:
        return SystemNeeds(image=source.image)
