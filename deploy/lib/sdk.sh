# shellcheck shell=bash
# Builds, checks and tests the Python SDK in an environment of its own.
: "${root:?}" "${cache:?}"

# Runs a command with the SDK, as installed in build/sdk, and its environment on the paths.
with_sdk() {
  local prefix
  prefix=$(environment sdk)
  PATH=$root/build/sdk/bin:$prefix/bin:$PATH PYTHONPATH=$root/build/sdk PYTHONNOUSERSITE=1 "$@"
}

install_sdk() {
  rm -rf build/sdk
  with_sdk python -m pip install --quiet --no-deps --no-index --no-build-isolation --no-compile \
    --root-user-action=ignore --target build/sdk ./client/python
}

# Needs build/bin and build/test-models. The arguments go to pytest.
run_sdk_tests() {
  say "Testing the Python SDK, its bridges and the docs' examples"
  start_postgres
  install_sdk
  with_sdk env -u PYTHONPATH python -m mypy --strict --cache-dir "$cache/mypy-sdk" \
    --config-file client/python/pyproject.toml client/python/{src,tools,examples,adapters}
  with_sdk python -m pytest --quiet -c tests/client/python/pytest.ini "${@:-tests/client/python}"
}

run_test_sdk() {
  run_test_models
  run_compile earwitnessd earwitness
  run_sdk_tests "$@"
}

run_api_reference() {
  install_sdk
  with_sdk python client/python/tools/api_reference.py >build/api.md
  with_sdk python client/python/tools/openapi.py >build/openapi.json
  mv build/api.md build/openapi.json docs/
}
