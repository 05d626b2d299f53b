"""Keeps a run's images and volumes from being pruned: Docker removes neither while a container has them."""

import threading
from collections.abc import Sequence

from docker.types import Mount

from leakmatrix.engines.docker.daemon import Api, create_confined, remove_container
from leakmatrix.engines.docker.stream import Stream

_WAIT = ["python3", "-I", "-S", "-c", "import os; os.read(0, 1)"]


class Leases:
    """A lease is an idle container that ends with its input, and so whenever the runner ends."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._held: dict[str, Stream] = {}

    def hold(self, image: str, mounts: Sequence[Mount] = ()) -> str:
        container = create_confined(self._api, image, _WAIT, "lease", mounts=list(mounts), attached=True)
        try:
            self._held[container] = Stream(self._api, container)
            self._api.start(container)
        except BaseException:
            self.release(container)
            raise
        return container

    def release(self, container: str) -> None:
        if stream := self._held.pop(container, None):
            stream.close()
        remove_container(self._api, container)

    def releases(self) -> list[threading.Thread]:
        """Returns an unstarted thread for each held lease, which releases it."""
        return [threading.Thread(target=self.release, args=[held], daemon=True) for held in list(self._held)]
