"""Parses a feed into one long-lived message without end, after protocolbuffers/protobuf#24257."""

import time

from google.protobuf.wrappers_pb2 import BytesValue

packet = BytesValue(value=bytes(1000)).SerializeToString()
latest = BytesValue()

while True:
    latest.ParseFromString(packet)
    time.sleep(0.0005)
