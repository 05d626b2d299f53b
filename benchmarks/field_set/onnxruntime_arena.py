"""Infers on batches of many lengths, which fill the arena, after microsoft/onnxruntime#9313."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

EPOCHS = 8


def make_session():
    weights = numpy_helper.from_array(np.eye(256, dtype=np.float32), "weights")
    nodes = [helper.make_node("MatMul", ["x", "weights"], ["h"]), helper.make_node("Softmax", ["h"], ["y"])]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["tokens", 256]) for name in "xy")
    graph = helper.make_graph(nodes, "tagger", [x], [y], [weights])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def main():
    session = make_session()
    for epoch in range(EPOCHS):
        for tokens in range(10, 2010, 20):
            session.run(None, {"x": np.ones((tokens, 256), np.float32)})
        print(f"epoch {epoch + 1}/{EPOCHS}")


if __name__ == "__main__":
    main()
