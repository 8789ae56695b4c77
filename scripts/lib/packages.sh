# shellcheck shell=bash
# Installs missing Debian packages. "name:command" is satisfied by any such command on the PATH.

# shellcheck disable=SC2034 # the scripts that source this file use these
{
  BUILD_PACKAGES=(
    gcc libc6-dev cmake:cmake ninja-build:ninja pkg-config:pkg-config
    liblua5.4-dev libopenblas-dev liblapacke-dev librandom123-dev
    libarchive-dev libcsv-dev libutf8proc-dev zlib1g-dev libedit-dev libxxhash-dev
    lua-busted gnuplot-nox:gnuplot
  )
  TEST_PACKAGES=(libcmocka-dev tmux:tmux libopenmpi-dev openmpi-bin:mpirun bzip2:bzip2 xz-utils:xz)
}

is_installed() {
  case $1 in
    *:*) command -v "${1#*:}" >/dev/null ;;
    *) dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null ;;
  esac
}

require_packages() {
  # Elsewhere the packages have other names, and CMake says which library it cannot find.
  command -v apt-get >/dev/null || return 0
  local missing=() as_root=() package
  for package in "$@"; do
    is_installed "$package" || missing+=("${package%%:*}")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "optlua: packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "optlua: installing with ${as_root[*]}${as_root[*]:+ }apt-get: ${missing[*]}" >&2
  # One unreachable source fails the update, although the others may have every package.
  "${as_root[@]}" apt-get update -qq </dev/null >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends "${missing[@]}" </dev/null >&2
}
