#!/usr/bin/env bash
# Plays a fictional household's history to a private daemon, and asks about it. The voices and sounds
# are synthetic: `deploy/run voices` makes them.
#
# Usage: play.sh BIN_DIR [DAEMON_FLAG...]
set -euo pipefail

bin=${1:?usage: play.sh BIN_DIR [DAEMON_FLAG...]}
shift
here=$(dirname "${BASH_SOURCE[0]}")
# The demo has its own daemon, whatever the user's is set to.
unset "${!EARWITNESS_@}" "${!EARWITNESSD_@}"
scratch=$(mktemp -d)

"$bin/earwitnessd" --data-dir "$scratch/data" --listen "unix:$scratch/socket" "$@" \
  2>"$scratch/log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null && wait "$daemon"; rm -rf "$scratch"' EXIT

earwitness() { "$bin/earwitness" --server "unix:$scratch/socket" --space demo "$@" </dev/null; }
heading() { printf '\n== %s\n\n' "$*"; }

heading "Starting a daemon"
until earwitness status --wait 1s 2>/dev/null; do
  if ! kill -0 "$daemon" 2>/dev/null; then
    echo "error: the daemon did not start:" >&2
    cat "$scratch/log" >&2
    rm -rf "$scratch"
    trap - EXIT
    exit 1
  fi
done

heading "Learning three voices and two sounds"
for folder in "$here"/voices/*; do earwitness enroll "${folder##*/}" "$folder"/*.opus; done
for folder in "$here"/sounds/*; do earwitness teach "${folder##*/}" "$folder"/*.opus; done

heading "Streaming six conversations as Opus, with no transcripts, names or labels"
while IFS=$'\t' read -r name when; do
  earwitness ingest --session "$name" --at "$when" "$here/history/$name.opus" >/dev/null
done <"$here/history.tsv"
earwitness timeline

heading "Asking"
while IFS=$'\t' read -r kind question; do
  printf '%s: %s\n' "$kind" "$question"
  earwitness ask "$question" | sed 's/^/  /'
  echo
done <"$here/questions.tsv"

cat <<END
== Try it on your own recordings (WAV, FLAC, MP3, Ogg or WebM)

  $bin/earwitnessd &
  $bin/earwitness status --wait 1m
  $bin/earwitness enroll Anna ten-seconds-of-anna.wav
  $bin/earwitness ingest recording.mp3
  $bin/earwitness ask "What did Anna say about the weekend?"
  arecord -q -t raw -f S16_LE -r 16000 | $bin/earwitness listen --rate 16000
END
