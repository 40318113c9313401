#!/usr/bin/env bash
# Builds the overhead benchmark with Tracy's C++ macros linked in, and runs it. Arguments go to
# the benchmark: try --help. `--build FILE` only builds, into one file that needs no Rust to run.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
project=(--manifest-path "$root/Cargo.toml" --features "tracy,puffin")
cxx=${CXX:-c++}

fail() {
    echo "bench.sh: $*" >&2
    exit 1
}

if [[ ${1:-} == --build && $# -ne 2 ]]; then
    fail "--build takes the file to write, and nothing else"
fi
"$cxx" -E -x c++ - <<<'#include <vulkan/vulkan.h>' >/dev/null ||
    fail "needs a C++ compiler and the Vulkan headers; on Debian, install g++ and libvulkan-dev"

host=$(rustc -vV | sed -n 's/^host: //p')
metadata=$(cargo metadata "${project[@]}" --format-version 1 --filter-platform "$host")
tracy=$(grep -o '"[^"]*/tracy-client-sys[^"/]*/Cargo.toml"' <<<"$metadata" | tr -d '"')
work=$(grep -o '"target_directory":"[^"]*"' <<<"$metadata" | cut -d '"' -f 4)/overhead

# The header and the client must agree on the layout of Tracy's classes. These are the defines
# that the build script of tracy-client-sys derives from these features.
features=$(cargo tree "${project[@]}" --invert tracy-client-sys --depth 0 --format '{f}')
[[ $features == enable,ondemand,only-localhost,timer-fallback ]] ||
    fail "tracy-client-sys now has the features $features; change the defines here to match"
defines=(-DTRACY_{ENABLE,ON_DEMAND,ONLY_LOCALHOST,TIMER_FALLBACK}
    -DTRACY_NO_{SYSTEM_TRACING,CONTEXT_SWITCH,WAIT_STACKS,SAMPLING,CODE_TRANSFER,BROADCAST}
    -DTRACY_NO_{CALLSTACK_INLINES,VERIFY,CRASH_HANDLER})

mkdir -p "$work"
"$cxx" -std=c++17 -O3 -fPIE "${defines[@]}" -isystem "$(dirname "$tracy")/tracy" \
    -c "$root/benches/overhead/tracy_cpp.cpp" -o "$work/new.o"
# Cargo links again only if the object's name changes.
object=$work/$(cksum <"$work/new.o" | cut -d ' ' -f 1).o
mv "$work/new.o" "$object"

binary=$(cargo rustc "${project[@]}" --release --bench overhead \
    --message-format json-render-diagnostics -- --cfg tracy_cpp -C "link-arg=$object" |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')

if [[ ${1:-} == --build ]]; then
    exec cp "$binary" "$2"
fi
exec "$binary" "$@"
