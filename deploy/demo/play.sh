#!/usr/bin/env bash
# Plays a fictional household's history to a private daemon, and asks about it. The voices and sounds
# are synthetic: `deploy/run voices` makes them.
#
# Usage: play.sh [--serve] [--cluster] BIN_DIR [DAEMON_FLAG...]
# With --serve it leaves the asking to you, in the web page, until it is interrupted.
# With --cluster, two daemons share the empty database at EARWITNESS_TEST_POSTGRES, and one is killed.
set -euo pipefail

serve=()
store=
while true; do
  case ${1:-} in
    --serve) serve=(--http-listen 127.0.0.1:0) ;;
    --cluster) store=${EARWITNESS_TEST_POSTGRES:?give the URL of an empty PostgreSQL database} ;;
    *) break ;;
  esac
  shift
done
bin=${1:?usage: play.sh [--serve] [--cluster] BIN_DIR [DAEMON_FLAG...]}
shift
here=$(dirname "${BASH_SOURCE[0]}")
# The demo has its own daemon, whatever the user's is set to.
unset "${!EARWITNESS_@}" "${!EARWITNESSD_@}"
scratch=$(mktemp -d)
daemons=()
servers=
trap 'kill "${daemons[@]}" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

earwitness() { "$bin/earwitness" --server "$servers" --space demo "$@" </dev/null; }
heading() { printf '\n== %s\n\n' "$*"; }

# Starts the daemon named $1, with the flags that follow, and adds it to `daemons` and `servers`.
start() {
  local address=unix:$scratch/$1
  shift
  "$bin/earwitnessd" --data-dir "$scratch/data" --listen "$address" "${serve[@]}" "$@" 2>"$scratch/log" &
  daemons+=($!)
  until servers=$address earwitness status --wait 1s 2>/dev/null; do
    if ! kill -0 "${daemons[-1]}" 2>/dev/null; then
      echo "error: the daemon did not start:" >&2
      cat "$scratch/log" >&2
      exit 1
    fi
  done
  servers+=${servers:+,}$address
}

# Streams the conversation $1, which began at $2, and kills the first daemon in the middle of it.
stream_through_a_kill() {
  local file=$here/history/$1.opus part tries=600 listener
  part=$(($(wc -c <"$file") * 2 / 3))
  mkfifo "$scratch/microphone"
  "$bin/earwitness" --server "$servers" --space demo listen --session "$1" --device kitchen --at "$2" \
    --keep-questions <"$scratch/microphone" > >(tee "$scratch/heard") &
  listener=$!
  {
    head -c "$part" "$file"
    until [[ -s $scratch/heard ]] || ((--tries == 0)); do sleep 0.1; done
    echo "Killing the first daemon, which has the stream" >&3
    disown "${daemons[0]}"
    kill -KILL "${daemons[0]}"
    daemons=("${daemons[@]:1}")
    tail -c "+$((part + 1))" "$file"
  } 3>&1 >"$scratch/microphone"
  wait "$listener"
}

if [[ $store ]]; then
  heading "Starting two daemons on one PostgreSQL"
  "$bin/earwitnessd" --create-key "$scratch/key" &>/dev/null
  for name in first second; do EARWITNESSD_STORE=$store start "$name" --key-file "$scratch/key" "$@"; done
else
  heading "Starting a daemon"
  start socket "$@"
fi

heading "Learning three voices and two sounds"
for folder in "$here"/voices/*; do earwitness enroll "${folder##*/}" "$folder"/*.opus; done
for folder in "$here"/sounds/*; do earwitness teach "${folder##*/}" "$folder"/*.opus; done

((${#serve[@]} == 0)) || earwitness policy set --audio 30d >/dev/null

heading "Streaming six conversations as Opus, with no transcripts, names or labels"
while IFS=$'\t' read -r name when; do
  if ((${#daemons[@]} > 1)); then
    stream_through_a_kill "$name" "$when"
  else
    earwitness ingest --session "$name" --device kitchen --at "$when" "$here/history/$name.opus" >/dev/null
  fi
done <"$here/history.tsv"

if ((${#serve[@]})); then
  heading "Questions to try"
  cut -f2 "$here/questions.tsv"
  heading "The household is open at $(grep -om1 'http://127[0-9.:]*/' "$scratch/log")"
  echo "Press Ctrl-C to stop the daemon and delete the demo."
  wait "${daemons[@]}"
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
