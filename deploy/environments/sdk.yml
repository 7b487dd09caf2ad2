# What the tests of client/python need, with grpcurl for the docs' plain gRPC example.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11.17
  - pip=26.2.1
  - grpcurl=1.9.3
  - pip:
      - grpcio==1.86.0
      - livekit-agents==1.8.9
      - mcp==2.4.1
      - pipecat-ai==1.15.0
      - protobuf==6.33.6
      - soundfile==0.13.1
      - tzlocal==5.3.1
      - wyoming==1.11.0
      # The build back end, and the generators of the stubs.
      - grpcio-tools==1.76.0
      - hatchling==1.33.0
      - mypy-protobuf==5.1.0
      # Tests and types.
      - mypy==1.19.1
      - pytest==9.0.2
      - pytest-asyncio==1.3.0
      - types-grpcio==1.85.0.20261028
      - types-jsonschema==4.25.1.20251009
      - types-protobuf==6.32.1.20251210
