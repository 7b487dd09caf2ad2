#!/usr/bin/env bash
# Runs the daemon and the bridge. With the argument `copy` or `drop-copy`, it serves a backup.
#
# Home Assistant backs up the folder `memory`, and leaves out `live`. The store is `live` while the
# add-on runs and `memory` while it is stopped, and a backup of a running add-on gets a copy.
set -euo pipefail

data=${ADDON_DATA:-/data}
# Home Assistant and its ingress proxy have fixed addresses on the add-ons' network.
bridge_flags=(--listen "${ADDON_WYOMING:-0.0.0.0:10373}" --allow "${ADDON_PEER:-172.30.32.1}")
daemon_flags=(--http-listen "${ADDON_PAGE:-0.0.0.0:8099}" --http-ingress 172.30.32.2)

case ${1:-} in
  copy)
    rm -rf "$data/memory"
    exec earwitness backup "$data/memory"
    ;;
  drop-copy)
    [[ ! -d $data/live ]] || rm -rf "$data/memory"
    exit
    ;;
esac

option() { jq -r ".$1 // \"\"" "$data/options.json"; }
recognizer=$(option recognizer)
agent=$(option agent)
[[ -z $recognizer ]] || bridge_flags+=(--recognizer "$recognizer")
[[ -z $agent ]] || bridge_flags+=(--agent "$agent")

if [[ -d $data/live ]]; then
  rm -rf "$data/memory" # A copy that a power cut left behind.
elif [[ -d $data/memory ]]; then
  mv "$data/memory" "$data/live"
fi

stop() {
  trap '' TERM INT
  # The bridge goes first, since it stores its last turns.
  for job in "${bridge:-}" "${daemon:-}"; do
    if kill "$job" 2>/dev/null; then wait "$job" || true; fi
  done
  if [[ -d $data/live ]]; then
    rm -rf "$data/memory"
    mv "$data/live" "$data/memory"
  fi
}
trap stop EXIT
trap 'exit 0' TERM INT

earwitness-wyoming "${bridge_flags[@]}" &
bridge=$!
delay=0
while true; do
  (
    sleep $delay
    exec earwitnessd --data-dir "$data/live" --listen "${EARWITNESS_SERVER:-127.0.0.1:7373}" \
      "${daemon_flags[@]}"
  ) &
  daemon=$!
  wait -n || true
  # With a recogniser of its own, the bridge carries voice commands while the daemon is down.
  if [[ -z $recognizer ]] || ! kill -0 $bridge 2>/dev/null; then exit 1; fi
  delay=5
  echo "earwitnessd has ended; starting it again in $delay seconds" >&2
done
