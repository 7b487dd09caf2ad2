# shellcheck shell=bash
# Builds Earwitness, then plays the demo.

# Takes --serve, --cluster, and the arguments of `deploy/run build`.
run_demo() {
  local argument own=() others=()
  for argument in "$@"; do
    case $argument in
      --serve | --cluster) own+=("$argument") ;;
      *) others+=("$argument") ;;
    esac
  done
  run_build "${others[@]}"
  [[ ${own[*]} == *--cluster* ]] || exec deploy/demo/play.sh "${own[@]}" build/bin
  # This shell stays, to stop PostgreSQL.
  start_postgres
  deploy/demo/play.sh "${own[@]}" build/bin
}
