# What models/pack needs to build a model pack. `deploy/run` creates it in the per-user cache.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - pip:
      - huggingface_hub==0.36.0
      - numpy==2.4.6
      - onnx==1.20.1
      - onnxruntime==1.24.2
      - safetensors==0.7.0
      - soundfile==0.14.0
