# shellcheck shell=bash
# Builds model packs in the per-user cache. models/pack does the work.
: "${root:?}" "${cache:?}"

# Runs the pack builder in the environment $1. One runs at a time, since all share the cache.
run_pack_builder() {
  local prefix
  prefix=$(environment "$1")
  shift
  PYTHONNOUSERSITE=1 PYTHONPATH=$root HF_HUB_DISABLE_TELEMETRY=1 \
    flock "$cache/packs.lock" "$prefix/bin/python" -m models.pack "$@"
}

# Builds the user's pack and points $cache/models at it. Takes the builder's options.
build_user_pack() {
  run_pack_builder pack user "$@"
  [[ " $* " != *" --help "* && " $* " != *" -h "* ]] || exit 0
}

# Builds the test pack and points build/test-models at it.
run_test_models() { run_pack_builder test test "$@"; }
