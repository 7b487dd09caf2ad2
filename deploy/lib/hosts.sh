# shellcheck shell=bash
# Tests the Python SDK behind real Home Assistant, and as its users install it.

test_hosts() {
  local prefix
  prefix=$(environment home-assistant)
  run_compile earwitnessd earwitness
  install_sdk
  HOME_ASSISTANT_PYTHON=$prefix/bin/python with_sdk python -m pytest --quiet \
    -c tests/client/python/pytest.ini tests/client/python/long
}
