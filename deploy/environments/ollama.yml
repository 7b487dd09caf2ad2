# The LLM server that `deploy/run test-long llm` runs a small model in.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Without the build selector the solver takes a CUDA build.
  - ollama=0.24.0=cpu*
