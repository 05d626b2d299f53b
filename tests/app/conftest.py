from tests.engines.images import changed_image, client, new_tag, pruned, slim_image
from tests.stacks.supplies import cache, command, compiled_probe, measure, site

__all__ = [
    "cache",
    "changed_image",
    "client",
    "command",
    "compiled_probe",
    "measure",
    "new_tag",
    "pruned",
    "site",
    "slim_image",
]
