# shellcheck shell=bash
# Builds the tarball and the .deb, and tests them as a user would get them.
: "${root:?}" "${cache:?}"

# Writes the entries that follow the folder $1 to standard output, owned by root.
archive() {
  local folder=$1
  shift
  tar -c -C "$folder" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX "$@" |
    gzip -n "-${EARWITNESS_GZIP_LEVEL:-6}"
}

# Fills the folder $1 with all that runs from anywhere.
stage_tree() {
  local tree=$1 share=$1/share prefix tools
  prefix=$(environment)
  tools=$(environment package)/bin
  mkdir -p "$tree/bin" "$share"/{earwitness,doc/earwitness,bash-completion/completions} \
    "$share"/{zsh/vendor-completions,fish/vendor_completions.d}
  cp build/bin/{earwitnessd,earwitness} "$tree/bin"
  PATH=$tools:$PATH python -I deploy/package/bundle.py "$prefix" "$tree"
  PATH=$tools:$PATH python -I -m pip wheel --quiet --no-deps --no-index --no-build-isolation \
    --wheel-dir "$share/earwitness/python" ./client/python

  # The user's pack. The tests' pack may hold weights that are not ours to hand on.
  cp -rL "$cache/models" "$share/earwitness/models"
  cp -r deploy/services "$share/earwitness/systemd"
  cp -r deploy/package/home-assistant "$share/earwitness"
  cp --parents proto/earwitness/v1/*.proto "$share/earwitness"
  cp --parents LICENSE NOTICE README.md docs/*.{md,png} client/{python,typescript}/README.md "$share/doc/earwitness"
  "$tree/bin/earwitness" completion bash >"$share/bash-completion/completions/earwitness"
  "$tree/bin/earwitness" completion zsh >"$share/zsh/vendor-completions/_earwitness"
  "$tree/bin/earwitness" completion fish >"$share/fish/vendor_completions.d/earwitness.fish"
}

# Turns the tree $1, which it consumes, into a .deb of version $2.
make_deb() {
  local tree=$1 version=$2 work=build/package/deb architecture=amd64 size
  local usr=$work/data/usr
  [[ $(uname -m) == x86_64 ]] || architecture=arm64
  mkdir -p "$usr"/{bin,lib/systemd/system,share} "$work/data/etc/earwitness"
  mv "$tree"/share/{doc,bash-completion,zsh,fish} "$usr/share"
  mv "$tree"/share/earwitness/systemd/*.service "$usr/lib/systemd/system"
  mv "$tree/share/earwitness/systemd/earwitnessd.toml" "$work/data/etc/earwitness"
  rmdir "$tree/share/earwitness/systemd"
  mv "$tree" "$usr/lib/earwitness"
  ln -s ../lib/earwitness/bin/{earwitnessd,earwitness} "$usr/bin"
  cat NOTICE LICENSE >"$usr/share/doc/earwitness/copyright"

  cp -r deploy/package/debian "$work/control"
  size=$(du -sk "$work/data" | cut -f1)
  sed -i "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@SIZE@/$size/" \
    "$work/control/control"
  # Debian needs no more than `ar` and `tar` to make one, so any Linux can.
  echo 2.0 >"$work/debian-binary"
  archive "$work/control" . >"$work/control.tar.gz"
  archive "$work/data" . >"$work/data.tar.gz"
  with_toolchain "$(uname -m)-conda-linux-gnu-ar" rcD \
    "build/dist/earwitness_${version}_$architecture.deb" "$work"/{debian-binary,control.tar.gz,data.tar.gz}
}

# Takes the arguments of `deploy/run build`.
run_package() {
  local version name
  run_build "$@"
  say "Packaging"
  version=$(sed -n 's/^project(earwitness VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
  name=earwitness-$version-linux-$(uname -m)
  rm -rf build/package build/dist
  mkdir -p build/dist
  stage_tree "build/package/$name"
  archive build/package "$name" >"build/dist/$name.tar.gz"
  make_deb "build/package/$name" "$version"
  rm -r build/package
  du -h build/dist/* >&2
}

# Runs a command with no network, and with the checkout and the cache hidden from it alone.
isolated() {
  # shellcheck disable=SC2016
  unshare --map-root-user --mount --net bash -euc '
    mount -t tmpfs none "$root" && mount -t tmpfs none "$cache" && cd /
    exec env -i PATH=/usr/bin:/bin "$@"' isolated "$@"
}

test_packages() {
  local work=$1 job=$1/main_job.sh
  cp tests/deploy/package/main_job.sh tests/fixtures/{ada-[1345],question-canoe}.opus "$work"

  say "Running the tarball"
  mkdir "$work/any folder"
  tar -xf build/dist/earwitness-*.tar.gz -C "$work/any folder"
  isolated "$job" "$work/any folder"/*/bin "$work"
  ! grep -q '"name": "test"' "$work/any folder"/*/share/earwitness/models/pack.json ||
    die "the tarball holds the tests' model pack"

  say "Running the .deb, and checking its units"
  dpkg-deb --extract build/dist/earwitness_*.deb "$work/deb"
  isolated "$job" "$work/deb/usr/bin" "$work"
  isolated "$work/deb/usr/bin/earwitnessd" --check-config \
    --config "$work/deb/etc/earwitness/earwitnessd.toml"
  systemd-analyze verify "$work"/deb/usr/lib/systemd/system/*
}

test_clone() {
  local work=$1
  say "Building a clone, and installing the SDK from a git URL"
  git clone --quiet "file://$root" "$work/clone"
  "$work/clone/deploy/run" build
  "$(environment package)/bin/python" -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet "git+file://$root#subdirectory=client/python"
  tests/deploy/package/main_job.sh "$work/clone/build/bin" tests/fixtures \
    "$work/venv/bin/python" "$work/clone/client/python/examples/recording.py"
}

# Needs `unshare`, `dpkg-deb` and `systemd-analyze`. The clone has only what is committed.
run_package_tests() (
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  EARWITNESS_GZIP_LEVEL=1 run_package "$@"
  test_packages "$work"
  test_clone "$work"
)
