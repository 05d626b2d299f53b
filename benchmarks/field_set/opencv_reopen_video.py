"""Opens a clip, reads it and releases it without end, after opencv/opencv#21985."""

import cv2
import numpy as np

writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
for shade in range(0, 250, 50):
    writer.write(np.full((240, 320, 3), shade, np.uint8))
writer.release()

while True:
    clip = cv2.VideoCapture("clip.avi")
    ok, frame = clip.read()
    assert ok
    edges = cv2.Canny(frame, 50, 150)
    clip.release()
