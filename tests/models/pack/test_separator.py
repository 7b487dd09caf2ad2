"""The separator's graph, against the network that its weights were trained in."""

import numpy as np
import pytest
import torch

from models.pack import separator
from models.pack.graph import Session
from models.training.separator import train


@pytest.mark.parametrize("seconds", [0.05, 0.3, 4])
def test_the_graph_gives_what_the_trained_network_does(pack, clip, tmp_path, seconds):
    weights = np.load(separator.WEIGHTS)
    network = train.Separator()
    for name, layer in network.named_modules():
        if isinstance(layer, torch.nn.Linear):
            rows = torch.from_numpy(weights[name] * weights[f"{name}.step"])
            layer.load_state_dict({"weight": rows[:-1].T, "bias": rows[-1]})
    samples = clip("speech-over-drill")[8000:][: int(seconds * 16000)]
    bands = network(train.band_powers(samples)[None])[0].detach().numpy()
    (kept,) = Session(pack / "sound_separator/network.onnx")(separator.power_spectra(samples))
    np.testing.assert_allclose(kept, np.repeat(bands, np.diff(train.EDGES), axis=1), atol=1e-4)

    train.write(network, tmp_path / "again.npz")
    again = np.load(tmp_path / "again.npz")
    assert sorted(again) == sorted(weights)
    for name in weights:
        np.testing.assert_allclose(again[name], weights[name], rtol=1e-6)
