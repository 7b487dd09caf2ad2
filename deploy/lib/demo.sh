# shellcheck shell=bash
# Builds Earwitness, then plays the demo.

run_demo() {
  run_build "$@"
  deploy/demo/play.sh build/bin
}
