"""Draws captions in three threads, after python-pillow/Pillow#7694."""

import threading

from PIL import Image, ImageDraw, ImageFont

CAPTIONS = 1000


def caption(camera):
    font = ImageFont.load_default(18)
    for number in range(CAPTIONS):
        picture = Image.new("RGB", (320, 60), "navy")
        ImageDraw.Draw(picture).text((4, 4), f"cam {camera} #{number:05}", font=font)


threads = [threading.Thread(target=caption, args=(camera,)) for camera in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("all cameras are done")
