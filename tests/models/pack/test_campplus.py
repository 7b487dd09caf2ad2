"""The speaker model stays in float whenever it cannot be quantised."""

import pytest

from models.pack import campplus, campplus_int8
from models.pack.graph import FLOAT, Graph


def published():
    """A graph with CAM++'s signature and none of its layout."""
    g = Graph()
    features = g.input("x", FLOAT, [1, "frames", 80])
    g.output("embedding", g("ReduceMax", features, axes=[1], keepdims=0))
    model = g.model()
    for node in model.graph.node:
        node.name = ""
        for names in node.input, node.output:
            names[:] = [name.replace("own", "theirs") for name in names]
    return model


def refused_by_the_runtime(*_):
    g = Graph()
    g.output("voiceprint", g("NoSuchOperator", g.input("samples", FLOAT, ["samples"])))
    return g.model()


def wrong_numbers(*_):
    g = Graph()
    g.output("voiceprint", g("Slice", g.input("samples", FLOAT, ["samples"]), [0], [80]))
    return g.model()


@pytest.mark.parametrize("quantise", [campplus_int8.network, refused_by_the_runtime, wrong_numbers])
def test_any_failure_gives_the_float_graph_and_says_so(quantise, monkeypatch, capsys):
    monkeypatch.setattr(campplus_int8, "network", quantise)
    assert campplus.cheapest(published()) == campplus.with_front_end(published())
    assert "so it stays in float" in capsys.readouterr().err
