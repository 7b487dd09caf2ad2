"""Words: Moonshine tiny.

Its makers publish ONNX Runtime's `.ort` files, which cannot be edited. This reads their weights
and writes the network again with fused attention and English tokens only.
"""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnx import helper

from models.pack import clips, tokens
from models.pack.graph import Array, Graph
from models.pack.linear import Int8Linear, Linear, float_linear
from models.pack.part import Part, expect
from models.pack.transcriber import HEADS, Transcriber, transcribe

ASSETS = "moonshine_voice/assets/tiny-en"
START, END = 1, 2
ROTARY_SIZE = 32
# 30 s of audio make 1,248 frames.
MAX_POSITIONS = 1280


def _graphs(graph: Any) -> Iterator[Any]:  # noqa: ANN401 (flatbuffers' classes have no types)
    yield graph
    for node in map(graph.Nodes, range(graph.NodesLength())):
        for attribute in map(node.Attributes, range(node.AttributesLength())):
            if attribute.G():
                yield from _graphs(attribute.G())


def _read_ort(data: bytes, prefix: str) -> tuple[dict[str, Array], dict[str, Array]]:
    """Returns an .ort file's weights as floats, and the step of each that was rounded."""
    # This import puts the format's schema on the path.
    importlib.import_module("onnxruntime.tools.ort_format_model")
    schema = importlib.import_module("ort_flatbuffers_py.fbs.InferenceSession")
    graphs = list(_graphs(schema.InferenceSession.GetRootAs(data, 0).Model().Graph()))
    stored: dict[str, Array] = {}
    for graph in graphs:
        for tensor in map(graph.Initializers, range(graph.InitializersLength())):
            if tensor.RawDataLength():
                kind = helper.tensor_dtype_to_np_dtype(tensor.DataType())
                shape = [tensor.Dims(axis) for axis in range(tensor.DimsLength())]
                stored[tensor.Name().decode()] = tensor.RawDataAsNumpy().view(kind).reshape(shape)

    def restored(stem: str) -> Array:
        integers = stored[f"{stem}_quantized"].astype(np.float32) - stored[f"{stem}_zero_point"]
        return np.asarray(integers * stored[f"{stem}_scale"])

    weights = {
        prefix + re.sub(r"^model\.|_merged_0$|_add_tensor$", "", name): value
        for name, value in stored.items()
    }
    if not prefix:
        weights["decoder.embed_tokens.weight"] = restored(
            "model.decoder.embed_tokens.weight_merged_0"
        )
    steps = {}
    # The matrices lost their names in the export, but the nodes that use them kept theirs.
    for graph in graphs:
        for node in map(graph.Nodes, range(graph.NodesLength())):
            if path := re.fullmatch(r"(?:/model)?/(.*)/MatMul_quant", node.Name().decode()):
                name = prefix + path[1].replace("/", ".")
                stem = node.Inputs(1).decode().removesuffix("_quantized")
                weights[f"{name}.weight"] = restored(stem).T
                steps[name] = np.full(len(weights[f"{name}.weight"]), stored[f"{stem}_scale"])
    return weights, steps


def read_spellings(data: bytes) -> list[str]:
    """Each token's text, from records of a one- or two-byte length and that many bytes."""
    spellings, at = [], 0
    while at < len(data):
        length, at = data[at], at + 1
        if length >= 128:
            length, at = length - 128 + 128 * data[at], at + 1
        spellings.append(data[at : at + length].decode(errors="replace").replace("▁", " "))
        at += length
    return spellings


class Moonshine(Transcriber):
    attention_norm = "input_layernorm"
    audio_norm = "post_attention_layernorm"
    attention_output = "o_proj"
    decoder_norm = "decoder.norm"

    def __init__(self) -> None:
        read = clips.MOONSHINE_WHEEL.read
        weights, steps = _read_ort(read(f"{ASSETS}/encoder_model.ort"), "encoder.")
        more_weights, more_steps = _read_ort(read(f"{ASSETS}/decoder_model_merged.ort"), "")
        weights |= more_weights
        self._steps = steps | more_steps
        spellings = read_spellings(read(f"{ASSETS}/tokenizer.bin"))
        english = [i for i, text in enumerate(spellings) if tokens.is_spoken_english(text)]
        kept = [END, START, *english]
        weights["decoder.embed_tokens.weight"] = weights["decoder.embed_tokens.weight"][kept]
        weights["logits.weight"] = weights["proj_out.weight"][kept]
        self.int8 = Int8Linear(steps={"logits": self._steps["proj_out"][kept]})
        super().__init__(weights, ["", "", *(spellings[i] for i in english)])

    def dense(self, g: Graph, linear: Linear, x: str, *names: str) -> str:
        self.int8.steps[names[0]] = np.concatenate([self._steps[name] for name in names])
        return super().dense(g, linear, x, *names)

    def frames(self, g: Graph, linear: Linear, samples: str) -> tuple[str, None]:
        # The first convolution has 127 taps and a stride of 64: two blocks, less one sample.
        padded = g("Pad", samples, [0, 1])
        whole = g("Mul", g("Div", g("Shape", padded), 64), 64)
        blocks = g("Reshape", g("Slice", padded, [0], whole), [-1, 64])
        kernel = np.pad(self.weights["encoder.conv1.weight"][:, 0], ((0, 0), (0, 1))).T
        x = g("Tanh", g("MatMul", g("Reshape", g.windows(blocks, 2, 1), [-1, 128]), kernel))
        x = self._normalised_convolution(g, linear, x)
        # Its input has outliers 60 times the usual size; int8 here adds half to accented errors.
        x = self.convolve(g, float_linear, x, "encoder.conv3", stride=2)
        return g("Unsqueeze", x, [0]), None

    def _normalised_convolution(self, g: Graph, linear: Linear, x: str) -> str:
        """Group normalisation and the second convolution.

        Quiet frames would vanish in int8. So each is raised to full scale for the product, and the
        normalisation's offsets are added after it.
        """
        scale, shift = (self.weights[f"encoder.onnx::{n}"].T for n in ("Mul_2080", "Add_2081"))
        kernel = self.weights["encoder.conv2.weight"]
        matrix, summed = kernel.transpose(2, 1, 0).reshape(-1, len(kernel)), kernel.sum(2).T
        flat = g("Reshape", x, [1, 1, -1])
        mean = g("GlobalAveragePool", flat)
        variance = g("Sub", g("GlobalAveragePool", g("Mul", flat, flat)), g("Mul", mean, mean))
        gain = g("Reshape", g("Pow", g("Add", variance, 1e-5), -0.5), [1])
        offset = g("Mul", g("Mul", g("Reshape", mean, [1]), gain), scale @ summed)
        offset = g("Sub", shift @ summed + self.weights["encoder.conv2.bias"], offset)

        x = g("Mul", x, scale)
        peaks = g.windows(g("ReduceMax", g("Abs", x), axes=[1], keepdims=0), 7, 3)
        peaks = g("Add", g("ReduceMax", peaks, axes=[1]), 1e-9)
        patches = g("Mul", g("Flatten", g.windows(x, 7, 3)), g("Reciprocal", peaks))
        y = g("Mul", linear(g, "encoder.conv2", patches, matrix, None), g("Mul", peaks, gain))
        return g("ort.Gelu", g("Add", y, offset))

    def place_heads(self, g: Graph, x: str, positions: str) -> str:
        speeds = 10000.0 ** -(np.arange(0, ROTARY_SIZE, 2) / ROTARY_SIZE)
        angles = np.outer(np.arange(MAX_POSITIONS), speeds)
        return g(
            "ort.RotaryEmbedding",
            *(x, positions, np.cos(angles), np.sin(angles)),
            interleaved=1,
            num_heads=HEADS,
            rotary_embedding_dim=ROTARY_SIZE,
        )

    def feed_forward(self, g: Graph, linear: Linear, x: str, layer: str) -> str:
        gated = layer.startswith("decoder")
        x = self.norm(g, x, f"{layer}.{'final' if gated else 'post_attention'}_layernorm")
        x = self.dense(g, linear, x, f"{layer}.mlp.fc1")
        if gated:
            x, gate = g.multi("Split", 2, x, axis=2)
            x = g("Mul", x, g("ort.QuickGelu", gate, alpha=1.0))
        else:
            x = g("ort.Gelu", x)
        return self.dense(g, linear, x, f"{layer}.mlp.fc2")


def build(folder: Path) -> Part:
    moonshine = Moonshine()
    moonshine.save(moonshine.int8, folder)
    licence = clips.MOONSHINE_WHEEL.read("moonshine_voice-0.1.0.dist-info/licenses/LICENSE")
    (folder / "LICENSE").write_bytes(licence)
    expect("best of times" in transcribe(folder, 1, clips.speech()), "Moonshine hears the words")
    return Part("moonshine-tiny-en", "Moonshine tiny, by Moonshine AI", "MIT", {"prompt_tokens": 1})
