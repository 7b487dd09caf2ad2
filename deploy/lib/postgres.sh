# shellcheck shell=bash
# Runs a throwaway PostgreSQL on loopback, until deploy/run exits.
: "${cache:?}"

# PostgreSQL refuses to run as root, so root runs it as nobody.
as_postgres_user() {
  if ((EUID == 0)); then
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env -C / "$@"
  else
    "$@"
  fi
}

stop_postgres() {
  if [[ -e $postgres_folder/server/data/postmaster.pid ]]; then
    as_postgres_user "$EARWITNESS_TEST_POSTGRES_BIN/pg_ctl" stop --silent --mode=immediate \
      --pgdata="$postgres_folder/server/data" || true
  fi
  rm -rf "$postgres_folder"
}

# Exports EARWITNESS_TEST_POSTGRES_BIN, a folder of PostgreSQL's programs that its user can run.
install_postgres() {
  [[ -z ${postgres_folder:-} ]] || return 0
  local prefix
  prefix=$(environment postgres)
  # Not in TMPDIR, which may be private to the caller.
  postgres_folder=$(mktemp -d /tmp/earwitness-postgres.XXXXXX)
  trap stop_postgres EXIT
  if ((EUID == 0)); then
    # The cache is under root's home, which is closed to other users, so they get a clone. A plain
    # copy would still look for its files in the cache.
    MAMBA_ROOT_PREFIX=$cache/mamba "$(find_conda)" create --quiet --yes --copy --clone "$prefix" \
      --prefix "$postgres_folder/programs" >&2
    chmod -R a+rX "$postgres_folder"
    prefix=$postgres_folder/programs
  fi
  export EARWITNESS_TEST_POSTGRES_BIN=$prefix/bin
}

# Starts the server, once, and exports its superuser's URL in EARWITNESS_TEST_POSTGRES.
start_postgres() {
  install_postgres
  local server=$postgres_folder/server password port
  [[ ! -e $server ]] || return 0
  say "Starting PostgreSQL"
  password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
  mkdir -m 700 "$server"
  echo "$password" >"$server/password"
  ((EUID != 0)) || chown -R nobody "$server"
  as_postgres_user "$EARWITNESS_TEST_POSTGRES_BIN/initdb" --pgdata="$server/data" --no-sync \
    --username=postgres --pwfile="$server/password" --auth=scram-sha-256 --encoding=UTF8 --no-locale \
    --set listen_addresses=127.0.0.1 --set unix_socket_directories= --set max_connections=300 \
    --set fsync=off >/dev/null
  # PostgreSQL cannot pick a free port. These lie below the ones that the kernel hands out.
  for port in $(shuf -i 20000-29999 -n 5); do
    if as_postgres_user "$EARWITNESS_TEST_POSTGRES_BIN/pg_ctl" start --silent --pgdata="$server/data" \
      --log="$server/log" --options="-p $port"; then
      export EARWITNESS_TEST_POSTGRES=postgresql://postgres:$password@127.0.0.1:$port/postgres
      return 0
    fi
  done
  die "PostgreSQL did not start: $(tail -n 5 "$server/log")"
}
