#!/usr/bin/env bash
# Runs the scripted-driver tests under AddressSanitizer. Arguments go to the test binary.
set -euo pipefail
cd "$(dirname "$0")/.."

skip() {
    echo "Skipping AddressSanitizer: $1"
    exit 0
}

# Asking for a toolchain that is missing would make rustup download it.
toolchain=$(rustup toolchain list 2>/dev/null | sed -n 's/^\(nightly[^ ]*\).*/\1/p' | tail -n 1) || true
[ -n "$toolchain" ] || skip "it needs nightly Rust; \`rustup toolchain install nightly\` adds it."

host=$(rustc "+$toolchain" --print host-tuple)
libraries=$(rustc "+$toolchain" --print target-libdir)
compgen -G "$libraries/*rt.asan.*" >/dev/null || skip "$toolchain has no runtime for it."

# With a target named, build scripts and procedural macros stay uninstrumented.
RUSTFLAGS="${RUSTFLAGS:-} -Zsanitizer=address" exec cargo "+$toolchain" test \
    --target "$host" --target-dir "${CARGO_TARGET_DIR:-target}/sanitize" --test drivers -- "$@"
