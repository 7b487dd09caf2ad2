#!/usr/bin/env bash
# Writes a small store of the present format into the folder $1, with its export, and an encrypted
# copy with its key.
set -euo pipefail
out=$(realpath -m "${1:?name the folder to write}")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
mkdir "$out"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export EARWITNESS_SERVER=unix:$scratch/socket EARWITNESS_TIMEZONE=Europe/Lisbon
PATH=$PWD/build/bin:$PATH
clips=tests/fixtures

earwitnessd --data-dir "$out/data" --listen "$EARWITNESS_SERVER" --models-dir build/test-models \
  --retain audio=forever,sound-records=forever &
earwitness status --wait 1min
earwitness enroll Ada $clips/ada-{3,4,5}.opus
earwitness teach "Front door" $clips/doorbell-1.opus
earwitness vocabulary add Lisbon
earwitness ingest --session heard --device hall --at 2026-03-21T18:30:00Z $clips/{ada-1,dov-1,doorbell-2}.opus
earwitness import - <<'END'
{"id": "typed", "session": "a", "at": "2026-03-22T09:00:00Z", "speaker": "Bea", "text": "I planted tulips.", "delivery": ["happy"]}
{"id": "reply", "session": "a", "at": "2026-03-22T09:00:05Z", "role": "assistant", "text": "Noted."}
{"id": "forgotten", "session": "b", "at": "2026-03-23T09:00:00Z", "text": "Gone."}
END
earwitness forget --session b --yes
earwitness spaces delete gone --keep-out --yes
earwitness purge
earwitness export >"$out/export.jsonl"
kill %1
wait %1

cp -r "$out/data" "$out/sealed"
earwitnessd --create-key "$out/test.key"
earwitnessd --data-dir "$out/sealed" --listen "$EARWITNESS_SERVER" --models-dir build/test-models \
  --key-file "$out/test.key" &
earwitness status --wait 1min
kill $!
wait $!
rm "$out"/{data,sealed}/RESERVE
