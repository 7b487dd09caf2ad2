# The Python of the tests, evaluations, benchmarks and training, which `deploy/run python` runs.
# It repeats the pins of pack.yml, since it builds the test pack.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - numpy=2.4.6
  # Without the build selector the solver takes a CUDA build.
  - pytorch=2.13.0=cpu_generic*
  - pip:
      - huggingface_hub==0.36.0
      - onnx==1.20.1
      - onnxruntime==1.24.2
      - safetensors==0.7.0
      - soundfile==0.14.0
      # References for the front ends, tokenisers and networks.
      - kaldi-native-fbank==1.22.3
      - librosa==0.11.0
      - sentencepiece==0.2.1
      - tokenizers==0.22.2
      - transformers==4.57.6
      # Evaluations, benchmarks and training.
      - ctranslate2==4.7.1
      - faster-whisper==1.2.1
      - jiwer==4.0.0
      - scikit-learn==1.8.0
      - scipy==1.17.1
      - soxr==1.0.0
      - whisper-normalizer==0.1.12
      # Tests and linters.
      - mypy==1.19.1
      - pytest==9.0.2
      - ruff==0.16.9
