"""The framework loops, and what is wrong with each. Rates are not given here, but measured by truth.py."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Loop:
    file: str
    leaks: str | None = None
    """The counter of truth.py that grows, as "pool resource" or "resource"; None for a tidy loop."""
    line: str | None = None
    """A part of the line that allocates."""
    env: dict = field(default_factory=dict)
    args: str = ""
    also: str | None = None
    """A second finding: "idle" for fragmentation, or "driver" for a leak beside the pool."""
    rate: float | None = None
    """The bytes that it keeps by construction, for a pool that has no public counter."""
    framework_leaks: str | None = None
    """A counter that grows in a tidy loop through the framework's own fault, which may be reported."""


TORCH, CUPY, JAX = "torch device", "cupy device", "jax device"
KEEP = {"KEEP": "1"}
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
ASYNC = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}

# The slowest come first, so that runners that work side by side end together.
LOOPS = {
    "torch_compiled_training": Loop("torch_compiled_training"),
    "torch_compiled": Loop("torch_compiled"),
    "train_script": Loop("train_script"),
    "train_script_keep": Loop("train_script", TORCH, ".clone()", args="keep"),
    "torch_warm_pool": Loop("torch_warm_pool", TORCH, "torch.zeros"),
    "torch_conv_thread": Loop("torch_conv_thread", "heap"),
    "torch_training_keep": Loop("torch_training", TORCH, "cross_entropy", KEEP),
    "torch_shapes_keep": Loop("torch_shapes", TORCH, ".clone()", KEEP),
    "torch_shapes": Loop("torch_shapes"),
    "torch_loader": Loop("torch_loader"),
    "torch_loader_keep": Loop("torch_loader_keep", "fd"),
    "torch_training": Loop("torch_training"),
    "torch_pack_hook": Loop("torch_pack_hook", TORCH, "torch.sigmoid"),
    "torch_staging_keep": Loop("torch_staging", "torch pinned", "x.to(", KEEP),
    "cupy_concatenate": Loop("cupy_concatenate", CUPY, "cupy.concatenate", also="idle"),
    "jax_kept_errors": Loop("jax_kept_errors", JAX, "scores = "),
    "torch_module_cycle": Loop("torch_module_cycle"),
    "torch_hook_keep_expandable": Loop("torch_hook", TORCH, "convolution(image)", KEEP | EXPANDABLE),
    "torch_recurrent_keep": Loop("torch_recurrent", TORCH, "state.cell(", KEEP),
    "torch_graph_keep": Loop("torch_graph", TORCH, "y.clone()", KEEP),
    "torch_hook_keep_async": Loop("torch_hook", TORCH, "convolution(image)", KEEP | ASYNC),
    "cupy_spectra_keep": Loop("cupy_spectra", CUPY, "cupy.ones", KEEP),
    "cupy_staging_keep": Loop("cupy_staging", "cupy pinned", "empty_like_pinned", KEEP, rate=32768),
    "cupy_and_driver": Loop("cupy_and_driver", CUPY, "cupy.empty", also="driver"),
    "jax_training_keep": Loop("jax_training", JAX, "update(", KEEP),
    # JAX 0.11.2 loses an 80 B block of heap in each call of a compiled function on a GPU.
    "jax_training": Loop("jax_training", framework_leaks="heap"),
    "torch_hook": Loop("torch_hook"),
    "torch_emptied": Loop("torch_emptied"),
    "torch_recurrent_async": Loop("torch_recurrent", env=ASYNC),
    "torch_graph": Loop("torch_graph"),
    "torch_staging": Loop("torch_staging"),
    "evaluate_script": Loop("evaluate_script"),
    "evaluate_script_keep": Loop("evaluate_script", TORCH, "logits = ", args="keep"),
    "jax_script": Loop("jax_script", framework_leaks="heap"),
    "jax_script_keep": Loop("jax_script", JAX, "diffuse(field)", args="keep"),
    "cupy_spectra": Loop("cupy_spectra"),
    "arrow_buffers_keep": Loop("arrow_buffers", "arrow heap", "allocate_buffer", KEEP),
    "arrow_buffers": Loop("arrow_buffers"),
}
