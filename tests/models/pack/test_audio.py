"""Each audio front end and rewritten network, against the library or file that it comes from."""

import io
import json

import kaldi_native_fbank
import librosa
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, audio_utils

from models.pack import (
    campplus,
    clips,
    copies,
    front_ends,
    moonshine,
    pyannote,
    resemblyzer,
    silero,
    spectral,
    whisper,
)
from models.pack.graph import FLOAT, Graph, Session, cosine
from models.pack.part import MIN_COSINE
from models.pack.transcriber import transcribe


def front_end(function, samples):
    g = Graph()
    g.output("features", function(g, g.input("samples", FLOAT, ["samples"])))
    return Session(g.model())(samples)[0]


def kaldi_features(samples):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, samples.tolist())
    bank.input_finished()
    frames = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
    return frames - frames.mean(0)


@pytest.mark.parametrize("length", [4000, 24079, 24080])
def test_the_filter_bank_matches_kaldi(clip, length):
    samples = clip("ada-1")[:length]
    actual = front_end(front_ends.kaldi_fbank, samples)
    np.testing.assert_allclose(actual, kaldi_features(samples), atol=0.01)


def test_yamnets_front_end_matches_a_reference_spectrogram(clip):
    samples = clip("dov-1")
    mels = audio_utils.mel_filter_bank(257, 64, 125, 7500, 16000, triangularize_in_mel_space=True)
    window = audio_utils.window_function(400, "hann", periodic=True)
    expected = audio_utils.spectrogram(
        samples, window, 400, 160, 512, power=1, center=False, mel_filters=mels
    )
    actual = front_end(front_ends.yamnet_log_mels, samples)
    np.testing.assert_allclose(actual, np.log(expected.T + 0.001), atol=0.01)


def test_whispers_front_end_matches_transformers(clip):
    samples = np.pad(clip("bea-1"), (0, 1000))
    expected = WhisperFeatureExtractor()(samples, sampling_rate=16000).input_features[0].T
    actual = front_end(front_ends.whisper_log_mels, samples)
    np.testing.assert_allclose(actual, expected[: len(samples) // 160], atol=0.002)


def test_the_voice_detector_matches_its_makers_file(pack, clip):
    ours, theirs = Session(pack / "voice_detector/network.onnx"), Session(silero.original())
    samples = clip("speech-over-drill")
    expected = silero.probabilities(theirs, samples)
    np.testing.assert_allclose(silero.probabilities(ours, samples), expected, atol=1e-4)


def test_speaker_change_matches_the_published_file(pack, clip):
    samples = np.concatenate([clip("ada-1"), clip("dov-2")])
    classes = np.exp(Session(pyannote.original())(samples[None, None])[0][0])
    actual = Session(pack / "speaker_change/network.onnx")(samples)[0]
    assert np.abs(actual - classes @ pyannote.VOICES).mean() < 0.01


def test_voiceprints_match_pytorch_at_any_length(pack, clip):
    module, session = copies.campplus_module(), Session(pack / "voice_encoder/network.onnx")
    for frames in 150, 200, 251:
        samples = clip("cleo-4")[: 240 + 160 * frames]
        with torch.no_grad():
            expected = module(torch.tensor(kaldi_features(samples))[None]).numpy()
        assert expected.min() < 0
        assert cosine(session(samples)[0], expected) > MIN_COSINE


def test_a_voice_network_of_another_layout_stays_in_float(capsys):
    g = Graph()
    features = g.input("x", FLOAT, [1, "frames", 80])
    g.output("embedding", g("ReduceL2", features, axes=[1], keepdims=0))
    network = campplus.cheapest(onnx.compose.add_prefix(g.model(), "theirs"))
    assert "stays in float" in capsys.readouterr().err
    assert Session(network)(clips.speech())[0].shape == (1, 80)


def test_resemblyzer_matches_librosa_and_pytorch(clip):
    samples = clip("emil-1")[: 160 * 159]
    file = io.BytesIO(resemblyzer.WHEEL.read("resemblyzer/pretrained.pt"))
    module = torch.nn.ModuleDict(
        {"lstm": torch.nn.LSTM(40, 256, 3), "linear": torch.nn.Linear(256, 256)}
    )
    module.load_state_dict(torch.load(file, map_location="cpu")["model_state"], strict=False)
    level = samples * resemblyzer.LEVEL / np.sqrt(np.mean(samples**2))
    # librosa's own transform is the same, but takes seconds to compile.
    power = (
        torch.stft(
            torch.tensor(level),
            400,
            160,
            window=torch.hann_window(400),
            pad_mode="constant",
            return_complex=True,
        ).abs()
        ** 2
    )
    mels = torch.tensor(librosa.filters.mel(sr=16000, n_fft=400, n_mels=40)) @ power
    with torch.no_grad():
        expected = module["linear"](module["lstm"](mels.T)[0][-1]).relu().numpy()
    assert cosine(Session(resemblyzer.network())(samples)[0], expected) > 0.9999


def test_the_spectral_embedding_tells_sounds_apart_at_any_level(clip):
    session = Session(spectral.network())
    bell, quiet_bell, drill = (
        session(gain * clip(name))[1][0]
        for name, gain in (("doorbell-1", 1), ("doorbell-2", 0.3), ("drill-1", 1))
    )
    assert cosine(bell, quiet_bell) > cosine(bell, drill) + 0.3


def test_moonshine_matches_its_makers_files(pack, clip):
    def published(name):
        return clips.MOONSHINE_WHEEL.read(f"{moonshine.ASSETS}/{name}")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    encoder, decoder = (
        onnxruntime.InferenceSession(published(f"{name}.ort"), options)
        for name in ("encoder_model", "decoder_model_merged")
    )
    samples = clip("emil-2")
    mask = np.ones((1, len(samples)), np.int64)
    (hidden,) = encoder.run(None, {"input_values": samples[None], "attention_mask": mask})
    feed = {value.name: np.zeros((1, 8, 0, 36), np.float32) for value in decoder.get_inputs()}
    feed |= {"encoder_hidden_states": hidden, "encoder_attention_mask": mask}
    tokens = [moonshine.START]
    while tokens[-1] != moonshine.END:
        feed |= {"input_ids": np.array([tokens]), "use_cache_branch": np.array([False])}
        tokens.append(decoder.run(["logits"], feed)[0][0, -1].argmax())
    spellings = moonshine.read_spellings(published("tokenizer.bin"))
    expected = "".join(spellings[token] for token in tokens[1:-1]).strip()
    assert "silver coin" in expected
    assert transcribe(pack / "recognizer", 1, samples) == expected


def test_whisper_with_thinned_padding_matches_transformers(pack, clip):
    source = whisper.WEIGHTS
    model = WhisperForConditionalGeneration.from_pretrained(
        source.repository, revision=source.revision
    )
    samples = clip("finn-3")
    features = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    vocabulary = json.loads(whisper.VOCABULARY.fetch().read_text())
    words = ["ĠWe", "Ġwatched", "Ġa", "Ġfilm", "Ġabout"]
    tokens = torch.tensor([[*whisper.PROMPT, *(vocabulary[word] for word in words[:-1])]])
    with torch.no_grad():
        logits = model.eval()(features.input_features, decoder_input_ids=tokens).logits
    expected = logits[0, -1].softmax(0)[vocabulary[words[-1]]].item()

    folder = pack / "second_recognizer"
    spellings = (folder / "tokens.txt").read_text().split("\n")
    ours = [spellings.index(word.replace("Ġ", " ")) for word in words]
    state = Session(folder / "encoder.onnx")(samples)
    scores = Session(folder / "decoder.onnx")(np.array([[1, 2, 3, 4, *ours[:-1]]]), *state)[0]
    assert expected > 0.5
    assert np.exp(scores.ravel()[ours[-1]]) == pytest.approx(expected, abs=0.05)
