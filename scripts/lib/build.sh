# shellcheck shell=bash
# Configures and builds the checkout at $root.

# configure FOLDER [CMake's options]
configure() {
  local folder=$1 generator=()
  shift
  # A folder keeps the generator that it was made with.
  [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "${root:?}" -B "$folder" "${generator[@]}" -DCMAKE_BUILD_TYPE=Release "$@"
}

# build FOLDER [CMake's options]: silent unless it fails.
build() {
  local folder=$1
  mkdir -p "$folder"
  (
    flock 9 # several scripts may start at once
    { configure "$@" && cmake --build "$folder" --parallel "$(nproc)"; } >"$folder/build.log" 2>&1 ||
      { grep -v '^\[[ 0-9/%]*\] ' "$folder/build.log" >&2; exit 1; }
  ) 9>"$folder/build.lock" </dev/null
}
