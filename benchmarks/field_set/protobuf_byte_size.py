"""Asks for the size of a field that is not set, after protocolbuffers/upb#1243."""

from google.protobuf.api_pb2 import Api


def setup():
    return Api(name="orders")


def step(api):
    api.source_context.ByteSize()
