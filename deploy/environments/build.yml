# The compiler and libraries that build Earwitness. `deploy/run` creates it in the per-user cache.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler=2.0.0
  - gxx=15.3.0
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - mold=2.40.4
  - pkg-config=0.29.2
  - libabseil=20260526.0
  - libgrpc=1.83.1
  - libprotobuf=7.35.1
  - rocksdb=11.8.1
  - libpq=18.6
  # Without these two build selectors the solver takes the CUDA builds.
  - libfaiss=1.10.0=cpu_openblas*
  - onnxruntime-cpp=1.24.2=*cpu*
  - libopus=1.6.1
  - libogg=1.3.5
  - libsndfile=1.2.2
  - mpg123=1.33.7
  - soxr=0.1.3
  - libsodium=1.0.22
  - libutf8proc=2.11.3
  - re2=2025.11.05
  - spdlog=1.17.0
  - prometheus-cpp=1.3.0
  - cli11=2.7.2
  - nlohmann_json=3.12.0
  - libsentencepiece=0.2.1
  - tomlplusplus=3.3.0
  - cpp-httplib=0.43.2
  - zlib=1.3.2
  - tzdata=2026c
  - gtest=1.17.0
  - gmock=1.17.0
  - benchmark=1.9.5
