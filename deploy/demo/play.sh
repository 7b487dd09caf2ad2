#!/usr/bin/env bash
# Plays a fictional household's history to a private daemon, and asks about it. The voices and sounds
# are synthetic: `deploy/run voices` makes them.
#
# Usage: play.sh [--serve] BIN_DIR [DAEMON_FLAG...]
# With --serve it leaves the asking to you, in the web page, until it is interrupted.
set -euo pipefail

serve=()
if [[ ${1:-} == --serve ]]; then
  serve=(--http-listen 127.0.0.1:0)
  shift
fi
bin=${1:?usage: play.sh [--serve] BIN_DIR [DAEMON_FLAG...]}
shift
here=$(dirname "${BASH_SOURCE[0]}")
# The demo has its own daemon, whatever the user's is set to.
unset "${!EARWITNESS_@}" "${!EARWITNESSD_@}"
scratch=$(mktemp -d)

"$bin/earwitnessd" --data-dir "$scratch/data" --listen "unix:$scratch/socket" "${serve[@]}" "$@" \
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

((${#serve[@]} == 0)) || earwitness policy set --audio 30d >/dev/null

heading "Streaming six conversations as Opus, with no transcripts, names or labels"
while IFS=$'\t' read -r name when; do
  earwitness ingest --session "$name" --device kitchen --at "$when" "$here/history/$name.opus" >/dev/null
done <"$here/history.tsv"

if ((${#serve[@]})); then
  heading "Questions to try"
  cut -f2 "$here/questions.tsv"
  heading "The household is open at $(grep -om1 'http://127[0-9.:]*/' "$scratch/log")"
  echo "Press Ctrl-C to stop the daemon and delete the demo."
  wait "$daemon"
  exit
fi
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
