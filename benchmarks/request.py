"""Each stage of a diagnosis, and the whole request against ResNet-50 and another checkout."""

import os
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from benchmarks.interfaces import one_worker
from benchmarks.timing import Stopwatch, Target, peak_megabytes, print_table, seconds
from octdr.bundle import Bundle
from octdr.pipeline import Pipeline
from octdr.pipeline.analysis import Analyser
from octdr.reading import open_recording
from tests.dicoms import to_bytes
from tests.volumes import volume_dataset

STAGES = ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2))
"""ResNet-50's width, blocks and stride. Batch normalisation is folded into the biases."""
SCANS_A_PASS = 10
"""ResNet-50 runs between requests, so that a busy spell slows both."""
REQUEST, RESNET = "Whole `POST /diagnose`", "One ResNet-50 forward pass"
OTHER = "Whole `POST /diagnose`, by the other checkout"
FRAME = "A frame of a simulated volume, with its maps"


def against_resnet(inputs):
    scans, timed = inputs.requests(), Stopwatch()
    _time_stages(scans, timed)
    server_mb, worker_mb = _time_requests(scans, timed, inputs.against)
    _time_frames(inputs, timed)
    ms = {name: 1000 * np.percentile(times, [50, 99]) for name, times in timed.seconds.items()}
    kind = "real" if inputs.manifest else "simulated"
    print_table(
        "A request",
        f"{len(scans)} {kind} B-scans, on one worker.",
        ["Stage", "Median, ms", "99th percentile"],
        ([name, *figures] for name, figures in ms.items()),
    )
    median, slow = ms[REQUEST]
    others = [ms[OTHER][0] / median] if inputs.against else []
    return [
        *(Target("Times faster than the other checkout", x, "at least", 1.4) for x in others),
        Target(f"Times faster than ResNet-50, {kind} scans", ms[RESNET][0] / median, "at least", 5),
        Target("The same, for a frame of a volume", ms[RESNET][0] / ms[FRAME][0], "at least", 5),
        Target("99th percentile over median", slow / median, "under", 2),
        Target("The server's peak memory, MB", server_mb, "at most", 350),
        Target("A worker's peak memory, MB", worker_mb, "at most", 350),
    ]


def _time_stages(scans, timed):
    bundle = Bundle.load()
    segmenter, pipeline = bundle.network_segmenter, Pipeline(bundle)
    analyser = Analyser(bundle)
    pipeline.diagnose(scans[0])
    for data in scans:
        scan = timed("Read", lambda data: open_recording(data).scan(0), data)
        timed("Locate and trace", segmenter.segment, scan.pixels)
        timed("Locate alone", segmenter.locate, scan.pixels)
        analysis = timed("Locate, trace, assess and find lesions", analyser.analyse, scan)
        if analysis.gradable:
            features = timed("Markers and image network", analyser.measure, analysis).features
            timed("Classify", bundle.classifier.judge, features, {})
        timed("Whole, from Python", pipeline.diagnose, data)


def _time_requests(scans, timed, against):
    yardstick = resnet50()
    yardstick()
    with ExitStack() as servers:
        services = [(REQUEST, http := servers.enter_context(one_worker()))]
        if against:
            services.append((OTHER, servers.enter_context(one_worker(against))))
        for _, service in services:
            service.post(scans[0])
        for index, data in enumerate(scans):
            if index % SCANS_A_PASS == 0:
                timed(RESNET, yardstick)
            # Each service goes first for half of the scans, and after ResNet-50 equally often.
            for name, service in services[:: (-1) ** (index + index // SCANS_A_PASS)]:
                timed(name, service.post, data)
        return peak_megabytes(http.server)


def _time_frames(inputs, timed):
    volume = replace(inputs.volume(inputs.sizes[0]), frames=49)
    data = to_bytes(volume_dataset(volume))
    with one_worker() as http:
        for _ in range(5):
            whole = seconds(http.post, data, "/diagnose?include=thickness_map")
            timed.seconds[FRAME].append(whole / volume.frames)


class Graph:
    """An ONNX graph under construction."""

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
    """A function that runs one 224 x 224 forward pass, with random weights, on one thread."""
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
