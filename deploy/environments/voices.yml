# What deploy/demo/synthesis needs to make the demo's and the tests' audio. Nothing else uses it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  # npm fetches the voice files.
  - nodejs=22.22.3
  - pip:
      - espeakng-loader==0.2.4
      - huggingface_hub==0.36.0
      - numpy==2.4.6
      - onnxruntime==1.24.2
      - phonemizer-fork==3.3.2
      - scipy==1.17.1
      - soundfile==0.14.0
