import numpy as np
import pytest

from models.pack.graph import FLOAT, INT64, Graph, Session, save
from models.pack.linear import Int8Linear, int8_columns
from models.pack.quantiser import choose_bits, hadamard, quantise, stored_bytes


def sample(rows, seed):
    """Inputs as a transformer has them: correlated, with a few huge channels."""
    mixing = np.random.default_rng(0).normal(size=(48, 256)) / 7
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 48)) @ mixing + random.normal(size=(rows, 256)) / 5
    x[:, [3, 200]] *= 30
    return x.astype(np.float32)


WEIGHT = np.random.default_rng(1).standard_t(4, size=(256, 512)).astype(np.float32)
MOMENTS = sample(2000, 2).T @ sample(2000, 2) / 2000
UNSEEN = sample(200, 3)


def relative(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def error(bits, **steps):
    return relative(UNSEEN @ quantise(WEIGHT, MOMENTS, bits, **steps).restored(), UNSEEN @ WEIGHT)


def test_the_rotation_is_its_own_inverse():
    np.testing.assert_allclose(hadamard() @ hadamard(), np.eye(128), atol=1e-5)


def test_rotation_and_gptq_each_lower_the_error_on_unseen_inputs():
    plain = error(4, rotate=False, gptq=False)
    rotated, corrected = error(4, gptq=False), error(4, rotate=False)
    assert max(rotated, corrected) < 0.9 * plain
    assert error(4) < 0.9 * min(rotated, corrected)


def test_each_bit_nearly_halves_the_error():
    assert error(2) > 1.6 * error(3) > 1.6**2 * error(4)


@pytest.mark.parametrize("rotate", [False, True])
@pytest.mark.parametrize("bits", [2, 3, 4])
def test_the_graph_computes_the_rounded_matrix_in_the_bytes_promised(bits, rotate, tmp_path):
    rounded = quantise(WEIGHT, MOMENTS, bits, rotate=rotate)
    g, bias = Graph(), np.arange(512, dtype=np.float32)
    matrix = rounded.add_to(g)
    g.output("product", matrix.product(g, g.input("x", FLOAT, ["rows", 256]), bias))
    g.output("columns", matrix.columns(g, g.input("tokens", INT64, [1, "tokens"])))
    stored = [t for t in g.proto.initializer if t.data_type not in (FLOAT, INT64)]
    assert sum(len(t.raw_data) for t in stored) == pytest.approx(
        stored_bytes(WEIGHT.size, bits), abs=100
    )
    save(g.model(), tmp_path / "network.onnx")
    product, columns = Session(tmp_path / "network.onnx")(UNSEEN, np.array([[5, 511]]))
    assert relative(product - bias, UNSEEN @ rounded.restored()) < 0.05
    np.testing.assert_allclose(columns[0], rounded.restored().T[[5, 511]], atol=1e-4)


def test_dead_inputs_and_zero_weights_stay_finite():
    weight, moments = WEIGHT.copy(), MOMENTS.copy()
    weight[:, 0] = moments[7] = moments[:, 7] = 0
    restored = quantise(weight, moments, 3).restored()
    assert np.isfinite(restored).all()
    assert np.abs(restored[:, 0]).max() < 1e-5


def test_bits_go_where_they_do_most_good_within_the_budget():
    sizes = dict.fromkeys(["delicate", "middling", "robust"], 12800)
    harm = {"delicate": 30.0, "middling": 5.0, "robust": 1.0}
    choices = {name: [2, 3, 4] for name in sizes}
    bits = choose_bits(sizes, harm, choices, budget=3 * stored_bytes(12800, 3))
    assert bits == {"delicate": 4, "middling": 3, "robust": 2}
    with pytest.raises(ValueError, match="need 10200 bytes"):
        choose_bits(sizes, harm, choices, budget=10000)


def test_int8_weights_cannot_saturate_a_16_bit_sum():
    integers, _ = int8_columns(np.abs(WEIGHT))
    assert 120 < (integers[0::2].astype(int) + integers[1::2]).max() <= 128


def test_int8_keeps_its_precision_beside_huge_channels():
    def int8_error(linear):
        g = Graph()
        g.output("y", linear(g, "name", g.input("x", FLOAT, ["rows", 256]), WEIGHT, None))
        return relative(Session(g.model())(UNSEEN)[0], UNSEEN @ WEIGHT)

    smoothed = Int8Linear(peaks={"name": np.abs(sample(200, 4)).max(0)})
    assert int8_error(smoothed) < 0.6 * int8_error(Int8Linear())
