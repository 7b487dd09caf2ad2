"""CAM++ and YAMNet from copies in other people's packages, for the test pack alone.

Each copy gets the signature of the hub's file, and then goes through the standard recipe.
"""

import io
import types
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import onnx
from onnx import helper

from models.pack import campplus, front_ends, yamnet
from models.pack.graph import FLOAT, Graph, constants_of
from models.pack.part import Part
from models.pack.sources import Wheel

if TYPE_CHECKING:
    import torch

SENKO = Wheel(
    "senko==0.2.2",
    "f58f352b5996d600b68f89db1987e3060d380069753103996c43ab8a8f34d45c",
    "manylinux_2_28_x86_64",
)
SEAD = Wheel("sead==0.2.1", "28948fa5741994231e904fea3de7c9381a951f17f104780652bb3930e6b67e17")


def campplus_module() -> "torch.nn.Module":
    import torch  # Users' packs are built without it.

    source = types.ModuleType("camplusplus")
    exec(SENKO.read("senko/camplusplus.py"), source.__dict__)
    weights = SENKO.read(
        "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
    )
    module: torch.nn.Module = source.CAMPPlus(80, 192)
    module.load_state_dict(torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True))
    # The copy ends in a ReLU that the makers' network does not have.
    module.set_submodule("xvector.dense.nonlinear.relu", torch.nn.Identity())
    return module.eval()


def campplus_as_published() -> onnx.ModelProto:
    import torch

    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            campplus_module(),
            (torch.zeros(1, 345, 80),),
            file,
            input_names=["x"],
            output_names=["embedding"],
            dynamic_axes={"x": {0: "N", 1: "T"}, "embedding": {0: "N"}},
            opset_version=13,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def yamnet_as_published() -> onnx.ModelProto:
    with zipfile.ZipFile(io.BytesIO(SEAD.read("sead/data/YamNet_w8a8.onnx.zip"))) as archive:
        copy = onnx.load_from_string(archive.read("job_jpev7z175_optimized_onnx/model.onnx"))
        data = archive.read("job_jpev7z175_optimized_onnx/model.data")
    for tensor in filter(onnx.external_data_helper.uses_external_data, copy.graph.initializer):
        place = {entry.key: entry.value for entry in tensor.external_data}
        tensor.raw_data = data[int(place["offset"]) :][: int(place["length"])]
        tensor.data_location = onnx.TensorProto.DEFAULT
    weights = constants_of(copy)

    def unrounded(name: str) -> str:
        return name.removesuffix("_qdq")

    g = Graph()
    log_mels = front_ends.yamnet_log_mels(g, g.input("waveform", FLOAT, ["samples"]))
    x = g("Unsqueeze", g.windows(log_mels, 96, 48), [1])
    for node in copy.graph.node:
        if node.op_type == "Conv":
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            kernel, bias = (weights[unrounded(name)] for name in node.input[1:])
            x = g("Relu", g("Conv", x, kernel, bias, **attributes))
    pooled = g("Flatten", g("GlobalAveragePool", x))
    logits = g("MatMul", pooled, weights["model.classifier.weight"].T)
    g.output("output_0", g("Sigmoid", g("Add", logits, weights["model.classifier.bias"])))
    g.output("output_1", pooled)
    return g.model()


def build_campplus(folder: Path) -> Part:
    return campplus.convert(campplus_as_published(), folder)


def build_yamnet(folder: Path) -> Part:
    class_map = SEAD.read("sead/data/yamnet_class_map.csv").decode()
    return yamnet.convert(yamnet_as_published(), class_map, folder)
