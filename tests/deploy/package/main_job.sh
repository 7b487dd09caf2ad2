#!/usr/bin/env bash
# Enrols, hears and answers with the programs in the folder $1, their own model pack, and the clips
# in $2. Any further words are a command that is then given a clip and a question to answer.
set -euo pipefail
bin=$1 clips=$2
shift 2

work=$(mktemp -d)
export EARWITNESS_SERVER=unix:$work/socket EARWITNESS_TIMEZONE=Pacific/Auckland
"$bin/earwitnessd" --data-dir "$work/data" --listen "$EARWITNESS_SERVER" --log-level error &
daemon=$!
trap 'kill $daemon; wait $daemon; rm -rf "$work"' EXIT
until "$bin/earwitness" status >/dev/null 2>&1; do
  kill -0 $daemon
  sleep 0.2
done

expect() {
  local word=$1 output
  shift
  output=$("$@")
  [[ $output == *"$word"* ]] || {
    echo "error: no '$word' from $*: $output" >&2
    exit 1
  }
}

expect Ada "$bin/earwitness" enroll Ada "$clips"/ada-[345].opus
expect Ada "$bin/earwitness" ingest "$clips/ada-1.opus"
expect garage "$bin/earwitness" ask --audio "$clips/question-canoe.opus"
(($# == 0)) || expect garage "$@" "$clips/ada-1.opus" "Where is the canoe stored?"
