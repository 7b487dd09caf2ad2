# shellcheck shell=bash
# Makes the synthetic audio of the demo and the tests again.
: "${cache:?}"

run_voices() {
  local prefix
  prefix=$(environment voices)
  PATH=$prefix/bin:$PATH PYTHONNOUSERSITE=1 "$prefix/bin/python" -m deploy.demo.synthesis.make \
    --cache "$cache/voices" "$@"
}
