"""A small JPEG file for the decoders."""

import io

from PIL import Image

SIDE = 256

with io.BytesIO() as file:
    Image.linear_gradient("L").convert("RGB").save(file, "JPEG")
    JPEG = file.getvalue()
