# shellcheck shell=bash
# Builds, checks and tests the TypeScript SDK and the web page.
: "${root:?}" "${cache:?}"

# Runs a command with Node and the tools of the SDK and the page on the path.
with_web() {
  local prefix
  prefix=$(environment web)
  PATH=$root/node_modules/.bin:$prefix/bin:$PATH npm_config_update_notifier=false "$@"
}

# Installs the libraries of the SDK and the page in the cache, and links them as node_modules.
install_web_libraries() {
  local manifests=(client/typescript/package.json server/http/page/package.json) folder
  folder=$cache/node/$(cat "${manifests[@]}" | sha256sum | cut -c1-10)
  mkdir -p "$folder"
  (
    flock 9
    [[ ! -e $folder/.complete ]] || exit 0
    say "Installing the web page's libraries in $folder"
    cp --parents "${manifests[@]}" "$folder"
    echo '{"workspaces": ["client/typescript", "server/http/page"]}' >"$folder/package.json"
    with_web npm install --prefix "$folder" --loglevel=error --no-audit --no-fund --ignore-scripts >&2
    touch "$folder/.complete"
  ) 9>"$folder.lock"
  ln -sfnT "$folder/node_modules" node_modules
}

# Writes the SDK's messages and services from the protos, unless they are up to date.
generate_web_sources() {
  local stamp=client/typescript/src/generated/.sources sources
  install_web_libraries
  sources=$(cat proto/earwitness/v1/*.proto client/typescript/{package.json,buf.gen.yaml} | sha256sum)
  [[ ! -e $stamp || $(<$stamp) != "$sources" ]] || return 0
  with_web npm run --silent --prefix client/typescript generate
  echo "$sources" >$stamp
}

# Bundles the page into build/page, which CMake embeds. An unchanged page leaves the daemon as it is.
run_page() {
  local source=server/http/page next=build/page.next
  generate_web_sources
  rm -rf $next
  mkdir -p $next
  cp $source/static/* $next
  with_web esbuild $source/src/{app.tsx,capture.ts} "style=$source/src/styles/all.css" --bundle --minify \
    --format=esm --target=es2022,safari16 --log-level=warning --outdir=$next --entry-names='[name]'
  if diff -rq $next build/page &>/dev/null; then
    rm -r $next
  else
    rm -rf build/page
    mv $next build/page
  fi
}

lint_web() {
  say "Checking TypeScript"
  generate_web_sources
  with_web biome ci --error-on-warnings
  with_web tsc
}

# Prints the browser of the tests. Only root is given Debian's without being asked.
find_chromium() {
  command -v "${EARWITNESS_CHROMIUM:-chromium}" || command -v google-chrome || {
    if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
      die "the page's tests need Chromium: install it, or name it in EARWITNESS_CHROMIUM"
    fi
    say "Installing Debian's Chromium"
    { apt-get update -qq &&
      DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } >&2
    command -v chromium
  }
}

# Needs build/bin and build/test-models. The arguments go to `node --test`.
run_web_tests() {
  local chromium
  chromium=$(find_chromium)
  say "Testing the TypeScript SDK and the web page"
  start_postgres
  EARWITNESS_CHROMIUM=$chromium with_web node --test --test-reporter=spec --test-concurrency=3 \
    --test-timeout=300000 --test-force-exit "$@" 'tests/web/*.test.ts'
}

run_test_web() {
  run_test_models
  run_compile earwitnessd earwitness
  run_web_tests "$@"
}

run_bench_web() {
  local chromium
  chromium=$(find_chromium)
  run_test_models
  run_compile earwitnessd
  EARWITNESS_CHROMIUM=$chromium with_web node tests/web/bench.ts "$@"
}
