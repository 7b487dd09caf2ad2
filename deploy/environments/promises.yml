# What tests/promises needs beside the SDK's environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - buf=1.66.0
