"""Provides a component through an existing environment that holds it."""

from leakmatrix.catalogue.sources import Source
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.environments import describe_environment
from leakmatrix.stacks.recipes import ComponentSource
from leakmatrix.stacks.sources.api import FetchContext, Provider, Provision, SystemNeeds

_MAX_CHANGES_NAMED = 5  # These show what happened to the environment, and still fit in a message.


class PythonProvider(Provider):
    def system_needs(self, source: Source) -> SystemNeeds:
        return SystemNeeds(python=source.python)

    def fetch(self, component: ComponentSource, context: FetchContext) -> Provision:
        """Fetches nothing. It records what is installed, and with --frozen refuses any change."""
        assert component.source.python
        locked = context.pins.locked("environments", component.label)
        found = describe_environment(component.source.python).contents
        if context.pins.frozen and found != locked:
            changes = [
                f"{name} is {found.get(name, 'absent')}, not {locked.get(name, 'absent')}"
                for name in sorted({*found, *locked})
                if found.get(name) != locked.get(name)
            ]
            message = f"The environment of {component.label} has changed since it was pinned"
            remedy = "Restore it, or run once without --frozen to pin it again."
            raise LeakmatrixError(f"{message}: {'; '.join(changes[:_MAX_CHANGES_NAMED])}", remedy)
        context.pins.learn("environments", component.label, found)
        return Provision()

    def local_state(self, source: Source) -> str:
        assert source.python
        try:
            return describe_environment(source.python).state()
        except LeakmatrixError as error:  # Its jobs report this.
            return error.message
