#!/usr/bin/env bash
# Runs the scripted-driver tests under AddressSanitizer and then ThreadSanitizer, and fails if it
# cannot. Further arguments go to the test binaries.
# Usage: scripts/sanitize.sh [address|thread] [ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
    echo "sanitize.sh: $*" >&2
    exit 1
}

sanitizers=(address thread)
if [[ ${1:-} == address || ${1:-} == thread ]]; then
    sanitizers=("$1")
    shift
fi

# A real driver is not instrumented, and the other tests would take minutes.
skipped=(--skip={live::,a_million_frames,zones_past_the_end_of_the_pool,does_not_fill_the_memory})

host=$(rustc --print host-tuple)
work=${CARGO_TARGET_DIR:-target}/sanitize
mkdir -p "$work"
work=$(cd "$work" && pwd)

# Tells cargo where the standard library's source is, and installs it if need be.
find_rust_src() {
    local library=lib/rustlib/src/rust/library version prefix
    [[ -d $(rustc --print sysroot)/$library ]] && return
    version=$(rustc -vV | sed -n 's/^release: //p')
    prefix=$work/rust-src-$version
    if [[ ! -d $prefix/$library ]]; then
        if command -v rustup >/dev/null && flock "$(rustc --print sysroot)" rustup component add rust-src; then
            [[ -d $(rustc --print sysroot)/$library ]] && return
        fi
        command -v micromamba >/dev/null ||
            fail "ThreadSanitizer needs Rust's source; run \`rustup component add rust-src\`"
        echo "Installing Rust's source from conda-forge in $prefix"
        micromamba create -y -q -p "$prefix" -c conda-forge --no-deps "rust-src=$version"
    fi
    export __CARGO_TESTS_ONLY_SRC_ROOT=$prefix/$library
}

for sanitizer in "${sanitizers[@]}"; do
    compgen -G "$(rustc --print target-libdir)/*rt.${sanitizer:0:1}san.*" >/dev/null ||
        fail "$(rustc --version) has no runtime for the $sanitizer sanitizer on $host"
    options=()
    too_slow=()
    if [[ $sanitizer == thread ]]; then
        # The locks and channels of an uninstrumented standard library would look like races.
        find_rust_src
        options=(-Zbuild-std)
        # Instrumented readings of the clock are so slow that the profiler discards them.
        too_slow=(--skip a_clock_that_jumps_while_the_gpu_sleeps)
    fi
    echo "==> $sanitizer sanitizer"
    # Sanitizers are unstable, hence RUSTC_BOOTSTRAP. With a target named, build scripts and
    # procedural macros stay uninstrumented.
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="${RUSTFLAGS:-} -Zsanitizer=$sanitizer" \
        cargo test "${options[@]}" --target "$host" --target-dir "$work" --no-fail-fast \
        --test drivers --test counters --test crash -- "${skipped[@]}" "${too_slow[@]}" "$@"
done
