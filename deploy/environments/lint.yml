# The linters that `deploy/run lint` runs. Building and testing do not need them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-format=22.1.0
  # Holds the compiler headers that clang-tidy needs.
  - clang-22=22.1.0
  - buf=1.66.0
  - shellcheck=0.11.0
  - actionlint=1.7.12
