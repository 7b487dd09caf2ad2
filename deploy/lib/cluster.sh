# shellcheck shell=bash
# Tests and measures several daemons on PostgreSQL.

# Runs Python with the SDK, the programs and PostgreSQL's own.
cluster_python() {
  run_test_models
  run_compile earwitnessd earwitness
  install_sdk
  install_postgres
  with_sdk python "$@"
}

run_test_faults() { cluster_python -m tests.cluster.faults "$@"; }

run_bench_cluster() { cluster_python -m tests.bench.cluster "$@"; }

test_cluster() {
  local tools
  tools=$(environment manifests)/bin
  PATH=$PATH:$tools cluster_python -m pytest --quiet -p no:cacheprovider tests/cluster/long/test_deploy.py
  run_test_faults --faults 200
}
