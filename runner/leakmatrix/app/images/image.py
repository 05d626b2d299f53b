"""Builds a cell's self-contained image, from a build context and the instructions that end its Dockerfile."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.app.images.recipe import Recipe
from leakmatrix.engines.docker import daemon, dockerfiles
from leakmatrix.engines.docker.engine import ROOT, DockerEngine
from leakmatrix.execute.host import Prepared
from leakmatrix.execute.layout import component_mounts, layout
from leakmatrix.model.versions import describe
from leakmatrix.probe import kit
from leakmatrix.probe.cell.environment import CellEnvironment
from leakmatrix.probe.protocol import Layout
from leakmatrix.probe.session import encode
from leakmatrix.stacks.folders import copy_folder


@dataclass(frozen=True)
class Context:
    folders: dict[str, Path]
    texts: dict[str, str]
    instructions: str

    def write(self, folder: Path, preamble: str) -> None:
        for place, source in self.folders.items():
            copy_folder(source, folder / place)
        for place, text in (self.texts | {"Dockerfile": preamble + self.instructions}).items():
            (folder / place).write_text(text)


def context_for(prepared: Prepared) -> Context:
    stack = prepared.stack
    mounts = component_mounts(stack)
    described = layout(prepared, {name: f"{ROOT}/{name}" for name in mounts}, with_driver=False)
    instructions = dockerfiles.render(
        "cell",
        root=ROOT,
        contents={
            name: folder.describe(stack.versions) for name, folder in zip(mounts, stack.folders, strict=True)
        },
        python=any(folder.is_wheel for folder in stack.folders) and prepared.system.target.python,
        paths=_search_paths(described, mounts),
        env=described.env,
    )
    folders = {f"cell/{name}": path for name, path in (mounts | {"cell": kit.HERE / "cell"}).items()}
    return Context(folders, {"cell/layout.json": encode(described)}, instructions)


def build_image(engine: DockerEngine, recipe: Recipe, tag: str) -> str:
    """Builds the image, and returns its id."""
    context = context_for(recipe.prepared)
    system = engine.with_packages(recipe.prepared.system, recipe.layers)
    dockerfile = dockerfiles.start(system.image) + context.instructions
    what = f"{tag} ({describe(recipe.prepared.job.cell) or 'no axes'})"
    with daemon.reaching("build an image"):
        images = engine.docker.images
        return images.build(dockerfile, tag, "cell", what, folders=context.folders, texts=context.texts)


def _search_paths(described: Layout, mounts: dict[str, Path]) -> dict[str, str]:
    """Returns the search paths that a cell would set, so that the image can set them with ENV and needs no
    entrypoint.

    They are found in a temporary copy of the image's layout.
    """
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch + ROOT).mkdir()
        for name, path in mounts.items():
            Path(scratch + ROOT, name).symlink_to(path)
        folders = [
            folder.model_copy(update={"path": scratch + os.path.normpath(f"/{folder.path.lstrip('/')}")})
            for folder in described.folders
        ]
        for prefix in folders[len(mounts) :]:  # Only the image has these.
            for name in ("bin", "include", "lib", "lib64"):
                Path(prefix.path, name).mkdir(parents=True, exist_ok=True)
        view = CellEnvironment(
            described.model_copy(update={"folders": folders, "env": {}}), f"{scratch}{ROOT}/view"
        )
        inside = {
            name: [entry.removeprefix(scratch) for entry in value.split(":") if entry.startswith(scratch)]
            for name, value in view.environment({}).items()
        }
    return {name: ":".join(entries) for name, entries in inside.items() if entries}
