# What `deploy/run package` needs beside the build environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - patchelf=0.19.2
  - python=3.11.17
  - pip=26.2.1
  # These build the Python SDK's wheel.
  - pip:
      - grpcio-tools==1.76.0
      - hatchling==1.33.0
      - mypy-protobuf==5.1.0
