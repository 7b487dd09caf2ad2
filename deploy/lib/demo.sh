# shellcheck shell=bash
# Builds Earwitness, then plays the demo.

# Takes --serve, and the arguments of `deploy/run build`.
run_demo() {
  local argument serve=() others=()
  for argument in "$@"; do
    if [[ $argument == --serve ]]; then serve=(--serve); else others+=("$argument"); fi
  done
  run_build "${others[@]}"
  exec deploy/demo/play.sh "${serve[@]}" build/bin
}
