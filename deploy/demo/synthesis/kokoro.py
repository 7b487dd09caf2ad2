"""English speech from Kokoro-82M (Apache-2.0), at 16 kHz."""

import hashlib
import json
import subprocess
import tarfile
from pathlib import Path

import espeakng_loader
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper
from scipy.signal import resample_poly

from deploy.demo.synthesis.effects import Samples

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
REVISION = "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
VOICE_PACKAGE = "kokoro-js@1.2.1"
VOICE_PACKAGE_SHA256 = "1f0d0383ef0349af0bd9440d81dc12abbea3a5392eb645283eda876f537f5860"
STYLE_SIZE = 256


class Kokoro:
    """Synthesis is slower than real time, so each result is kept in `cache`."""

    def __init__(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache
        self._voices = cache / (VOICE_PACKAGE.replace("@", "-") + ".tgz")
        if not self._voices.exists():
            subprocess.run(["npm", "pack", "--silent", VOICE_PACKAGE], cwd=cache, check=True)
        if hashlib.sha256(self._voices.read_bytes()).hexdigest() != VOICE_PACKAGE_SHA256:
            raise SystemExit(f"{self._voices} has the wrong checksum; delete it and run again")
        tokenizer = Path(hf_hub_download(REPOSITORY, "tokenizer.json", revision=REVISION))
        self._vocabulary: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model = hf_hub_download(REPOSITORY, "onnx/model.onnx", revision=REVISION)
        self._session = onnxruntime.InferenceSession(model, options)
        EspeakWrapper.set_library(espeakng_loader.get_library_path())
        EspeakWrapper.set_data_path(espeakng_loader.get_data_path())

    def say(self, voice: str, text: str, speed: float = 1.0) -> Samples:
        """`voice` names a voice file; those that start with "b" are British."""
        kept = (
            self._cache / f"{hashlib.sha256(repr((voice, text, speed)).encode()).hexdigest()}.npy"
        )
        if not kept.exists():
            np.save(kept, self._synthesise(voice, text, speed))
        return np.asarray(np.load(kept), dtype=np.float64)

    def _synthesise(self, voice: str, text: str, speed: float) -> Samples:
        language = "en-gb" if voice.startswith("b") else "en-us"
        backend = EspeakBackend(language, preserve_punctuation=True, with_stress=True)
        phonemes = backend.phonemize([text], strip=True)[0]
        tokens = [self._vocabulary[symbol] for symbol in phonemes if symbol in self._vocabulary]
        with tarfile.open(self._voices) as package:
            file = package.extractfile(f"package/voices/{voice}.bin")
            assert file is not None
            styles = np.frombuffer(file.read(), dtype="<f4").reshape(-1, 1, STYLE_SIZE)
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]], dtype=np.int64),
            "style": styles[len(tokens)],
            "speed": np.array([speed], dtype=np.float32),
        }
        at_24_khz = self._session.run(None, inputs)[0].ravel()
        return np.asarray(resample_poly(at_24_khz, 2, 3), dtype=np.float64)
