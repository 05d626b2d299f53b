"""Provides a component as Debian packages, which the engine installs as a layer on the base image."""

from leakmatrix.catalogue.sources import Source
from leakmatrix.stacks.sources.api import Provider, SystemNeeds


class AptProvider(Provider):
    def system_needs(self, source: Source) -> SystemNeeds:
        assert source.apt
        return SystemNeeds(layers=[source.apt], prefixes=source.apt.prefixes)
