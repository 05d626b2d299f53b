"""Binds a new input for each frame that a camera thread delivers, after microsoft/onnxruntime#7611."""

import queue
import threading

import numpy as np
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

FRAMES = 4800
SHAPE = [1, 3, 32, 32]


def build_model():
    kernels = numpy_helper.from_array(np.full((8, 3, 3, 3), 0.1, np.float32), "kernels")
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["frame", "kernels"], ["edges"]),
            helper.make_node("Relu", ["edges"], ["heat"]),
        ],
        "detector",
        [helper.make_tensor_value_info("frame", TensorProto.FLOAT, SHAPE)],
        [helper.make_tensor_value_info("heat", TensorProto.FLOAT, None)],
        [kernels],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def camera(frames):
    noise = np.random.default_rng(0)
    for _ in range(FRAMES):
        frames.put(noise.random(SHAPE, np.float32))
    frames.put(None)


def main():
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(build_model(), options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    frames = queue.Queue(maxsize=8)
    threading.Thread(target=camera, args=(frames,), daemon=True).start()
    hottest = 0.0
    while (frame := frames.get()) is not None:
        binding.bind_cpu_input("frame", frame)
        binding.bind_output("heat")
        session.run_with_iobinding(binding)
        hottest = max(hottest, float(binding.copy_outputs_to_cpu()[0].max()))
    print(f"The hottest pixel was {hottest:.2f}.")


if __name__ == "__main__":
    main()
