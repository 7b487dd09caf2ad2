# shellcheck shell=bash
# Records what a release promises, and checks that later versions keep it.

# Runs Python with the SDK and buf. Needs build/bin, build/test-models and build/sdk.
promises_python() {
  local tools
  tools=$(environment promises)/bin
  PATH=$tools:$PATH with_sdk python "$@"
}

test_promises() {
  say "Checking what was released"
  promises_python -m pytest --quiet -p no:cacheprovider tests/promises
}

run_record_release() {
  run_test_models
  run_compile earwitnessd earwitness
  install_sdk
  promises_python -m tests.promises.release "$@"
}
