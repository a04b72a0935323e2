"""The yardstick: ResNet-50 with random weights, as an ONNX Runtime session on one thread."""

import os

import numpy as np
from onnx import TensorProto, helper, numpy_helper

STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))
"""Width, blocks and stride. Batch normalisation is folded into the biases, as exporters do."""


class Graph:
    def __init__(self):
        self.nodes, self.weights, self.rng = [], [], np.random.default_rng(0)

    def add(self, kind, *inputs, **attributes):
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def weight(self, *shape):
        values = self.rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def convolve(self, value, inputs, outputs, size, stride=1):
        kernel, bias = self.weight(outputs, inputs, size, size), self.weight(outputs)
        return self.add("Conv", value, kernel, bias, strides=[stride] * 2, pads=[size // 2] * 4)

    def bottleneck(self, value, inputs, width, stride):
        main = self.add("Relu", self.convolve(value, inputs, width, 1))
        main = self.add("Relu", self.convolve(main, width, width, 3, stride))
        if inputs != 4 * width:
            value = self.convolve(value, inputs, 4 * width, 1, stride)
        return self.add("Relu", self.add("Add", self.convolve(main, width, 4 * width, 1), value))


def resnet50():
    """A function that runs one 224 x 224 forward pass."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    graph, channels = Graph(), 64
    value = graph.add("Relu", graph.convolve("image", 3, channels, 7, 2))
    value = graph.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks, stride in STAGES:
        for block in range(blocks):
            value, channels = (
                graph.bottleneck(value, channels, width, 1 if block else stride),
                4 * width,
            )
    value = graph.add("Flatten", graph.add("GlobalAveragePool", value))
    value = graph.add("Gemm", value, graph.weight(1000, channels), graph.weight(1000), transB=1)
    image = graph.rng.standard_normal((1, 3, 224, 224), np.float32)
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("image", image.shape), (value, (1, 1000)))
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "resnet50", *ends, graph.weights),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda: session.run(None, {"image": image})
