"""A test double of TensorRT's Python bindings, over the double of libnvinfer.

Each version has only its own spellings. tests/cases/test_bindings.py holds every public name and
parameter here against the real bindings. Its "ONNX" models are JSON: input name to shape.
"""

import ctypes
import enum
import json
import math
from pathlib import Path

_native = ctypes.CDLL("libnvinfer.so")
_native.double_execute.restype = ctypes.c_bool
_number = _native.getInferLibVersion()
_VERSION = divmod(_number // 100, 100 if _number >= 10000 else 10)

float32 = "float32"
ActivationType = enum.Enum("ActivationType", {"RELU": 0})
if _VERSION < (11, 0):
    NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"EXPLICIT_BATCH": 0})


def volume(iterable):
    return math.prod(iterable)


def init_libnvinfer_plugins(logger, namespace):
    return isinstance(logger, Logger) and isinstance(namespace, str)


class Logger:
    ERROR = 1

    def __init__(self, min_severity):
        self._severity = min_severity


class Weights:
    def __init__(self, a):
        self._count = a.size


class ITensor:
    name = shape = None
    is_shape_tensor = False


def _tensor(name, shape):
    tensor = ITensor()
    tensor.name, tensor.shape = name, tuple(shape)
    return tensor


class ILayer:
    def get_output(self, index):
        return self._outputs[index]


def _layer(output):
    layer = ILayer()
    layer._outputs = [output]
    return layer


class INetworkDefinition:
    num_inputs = property(lambda self: len(self._inputs))

    def add_input(self, name, dtype, shape):
        self._inputs.append(_tensor(name, shape))
        return self._inputs[-1]

    def get_input(self, index):
        return self._inputs[index]

    def add_convolution_nd(self, input, num_output_maps, kernel_shape, kernel, bias):
        assert kernel._count == num_output_maps * input.shape[1] * volume(kernel_shape)
        assert bias._count == num_output_maps
        return _layer(input)

    def add_activation(self, input, type):
        return _layer(input)

    def mark_output(self, tensor):
        self._marked = True


class ParserError:
    def desc(self):
        return "not a model"


class OnnxParser:
    num_errors = 0

    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        try:
            for name, shape in json.loads(model).items():
                self._network.mark_output(self._network.add_input(name, float32, shape))
        except ValueError:
            self.num_errors = 1
        return not self.num_errors

    def get_error(self, index):
        return ParserError()

    if _VERSION >= (8, 0):

        def parse_from_file(self, model):
            return self.parse(Path(model).read_bytes())


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max):
        assert all(0 < low <= best <= high for low, best, high in zip(min, opt, max, strict=True))
        self._ranges[input] = [min, max]


class IBuilderConfig:
    _profile = None

    def add_optimization_profile(self, profile):
        self._profile = profile

    if _VERSION < (10, 0):
        max_workspace_size = 0
    if _VERSION >= (8, 4):

        def set_memory_pool_limit(self, pool, pool_size):
            self._limit = pool_size


def _plan(network, config):
    """Returns each input's smallest and largest shape, or None if TensorRT would refuse to build."""
    ranges = config._profile._ranges if config._profile else {}
    inputs = {t.name: ranges.get(t.name) if -1 in t.shape else [t.shape] * 2 for t in network._inputs}
    has_workspace = _VERSION >= (8, 4) or config.max_workspace_size
    return json.dumps(inputs) if network._marked and has_workspace and all(inputs.values()) else None


class Builder:
    def __init__(self, logger):
        assert isinstance(logger, Logger)

    def create_network(self, flags):
        network = INetworkDefinition()
        network._inputs, network._marked = [], False
        return network if flags == int(_VERSION < (10, 0)) else None

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        profile = IOptimizationProfile()
        profile._ranges = {}
        return profile

    if _VERSION >= (8, 0):

        def build_serialized_network(self, network, config):
            return _plan(network, config)

    else:

        def build_engine(self, network, config):
            plan = _plan(network, config)
            return plan and _engine(plan)


class Runtime:
    def __init__(self, logger):
        assert isinstance(logger, Logger)

    def deserialize_cuda_engine(self, serialized_engine):
        return _engine(serialized_engine)


def _engine(plan):
    engine = ICudaEngine()
    engine._ranges = json.loads(plan)
    engine._names = [*engine._ranges, "output"]
    return engine


class ICudaEngine:
    def serialize(self):
        return json.dumps(self._ranges)

    def create_execution_context(self):
        context = IExecutionContext()
        context._engine, context._addresses = self, {}
        context._shapes = {name: low for name, (low, high) in self._ranges.items() if low == high}
        return context

    if _VERSION < (10, 0):
        num_bindings = property(lambda self: len(self._names))

        def get_binding_name(self, index):
            return self._names[index]

    else:
        num_io_tensors = property(lambda self: len(self._names))

        def get_tensor_name(self, index):
            return self._names[index]


class IExecutionContext:
    def _shape(self, name):
        """The output has the shape of the first input."""
        return self._shapes.get(self._engine._names[0] if name == "output" else name, [-1])

    def _reshape(self, name, shape):
        self._shapes[name] = shape
        return all(a <= b <= c for b, a, c in zip(shape, *self._engine._ranges[name], strict=True))

    def _execute(self, addresses):
        sizes = [4 * volume(self._shape(name)) for name in self._engine._names]
        count = len(sizes)
        buffers, needed = (ctypes.c_void_p * count)(*addresses), (ctypes.c_size_t * count)(*sizes)
        return _native.double_execute(buffers, needed, count)

    if _VERSION < (10, 0):

        def get_binding_shape(self, binding):
            return self._shape(self._engine._names[binding])

        def set_binding_shape(self, binding, shape):
            return self._reshape(self._engine._names[binding], shape)

        def execute_async_v2(self, bindings, stream_handle):
            return bool(stream_handle) and self._execute(bindings)

    else:

        def get_tensor_shape(self, name):
            return self._shape(name)

        def get_max_output_size(self, name):
            return 4 * volume(self._engine._ranges[self._engine._names[0]][1])

        def set_input_shape(self, name, shape):
            return self._reshape(name, shape)

        def set_tensor_address(self, name, memory):
            self._addresses[name] = memory
            return name in self._engine._names

        def execute_async_v3(self, stream_handle):
            return bool(stream_handle) and self._execute(
                self._addresses[name] for name in self._engine._names
            )
