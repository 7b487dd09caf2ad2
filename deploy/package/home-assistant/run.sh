#!/usr/bin/env bash
# Runs the daemon and the bridge, and ends when either does.
set -euo pipefail

# Home Assistant's own address on the add-ons' network.
flags=(--listen 0.0.0.0:10373 --allow 172.30.32.1)
recognizer=$(jq -r '.recognizer // ""' /data/options.json)
[[ -z $recognizer ]] || flags+=(--recognizer "$recognizer")

earwitnessd --data-dir /data/memory &
daemon=$!
earwitness-wyoming "${flags[@]}" &
bridge=$!
trap 'kill $bridge $daemon || true; wait' EXIT
wait -n
