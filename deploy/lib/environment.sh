# shellcheck shell=bash
# Creates the pinned conda-forge environments in the per-user cache.
: "${cache:?}"

readonly micromamba_release=2.9.0-0

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Fetches micromamba from its makers' release into $1, checked against the published checksum.
fetch_micromamba() {
  local target=$1 platform url expected
  case $(uname -sm) in
    'Linux x86_64') platform=linux-64 ;;
    'Linux aarch64') platform=linux-aarch64 ;;
    *) die "Earwitness builds on Linux, on x86_64 or aarch64; this is $(uname -sm)" ;;
  esac
  url=${EARWITNESS_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}
  url+=/$micromamba_release/micromamba-$platform
  say "Fetching micromamba $micromamba_release"
  mkdir -p "$(dirname "$target")"
  if ! curl -fsSL --retry 3 -o "$target.part" "$url" || ! expected=$(curl -fsSL --retry 3 "$url.sha256"); then
    die "could not download $url; install curl, or one of micromamba, mamba and conda"
  fi
  if [[ $(sha256sum <"$target.part") != "${expected:0:64}  -" ]]; then
    rm "$target.part"
    die "$url does not match its published checksum"
  fi
  chmod +x "$target.part"
  mv "$target.part" "$target"
}

find_conda() {
  local own=$cache/bin/micromamba-$micromamba_release/micromamba
  command -v micromamba || command -v mamba || command -v conda || {
    [[ -x $own ]] || fetch_micromamba "$own"
    echo "$own"
  }
}

# Prints the prefix of the environment in deploy/environments/NAME.yml, creating it when needed.
# The prefix is named after the file's pins, so checkouts with different pins can coexist.
environment() {
  local name=${1:-build} file prefix conda
  file=deploy/environments/$name.yml
  prefix=$cache/envs/$name-$(grep -v '^ *#' "$file" | sha256sum | cut -c1-10)
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$cache/envs"
    (
      flock 9
      [[ ! -e $prefix/.complete ]] || exit 0
      conda=$(find_conda)
      say "Creating the $name environment in $prefix"
      rm -rf "$prefix"
      MAMBA_ROOT_PREFIX=$cache/mamba CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        PIP_ROOT_USER_ACTION=ignore "$conda" env create --quiet --prefix "$prefix" --file "$file" >&2
      touch "$prefix/.complete"
    ) 9>"$prefix.lock"
  fi
  echo "$prefix"
}

run_python() {
  local prefix
  prefix=$(environment test)
  PATH=$prefix/bin:$PATH PYTHONNOUSERSITE=1 PYTHONPATH=$PWD "$prefix/bin/python" "$@"
}
