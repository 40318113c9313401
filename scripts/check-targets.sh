#!/usr/bin/env bash
# Checks the library and the command for systems on which no test runs. It installs their standard
# libraries, saying so first, and ends with status 77 if one cannot be had and the others pass.
# Usage: scripts/check-targets.sh [--short]
set -euo pipefail
cd "$(dirname "$0")/.."

# The second has 32 bits too.
targets=(aarch64-apple-darwin armv7-linux-androideabi)
packages=(--package=tracing-vulkan)
if [[ ${1:-} != --short ]]; then
    targets+=(aarch64-linux-android {i686,x86_64}-pc-windows-msvc)
    packages+=(--package=tracing-vulkan-cli)
fi
# Naming a library keeps Tracy's client from being compiled, which needs the target's C++ compiler.
export TRACY_CLIENT_LIB=TracyClient

status=0
for target in "${targets[@]}"; do
    if scripts/add-target.sh "$target"; then
        echo "==> $target"
        # On Android, that lint finds fault with initializers that are `const` already.
        cargo clippy --quiet --target "$target" --all-features "${packages[@]}" -- \
            -D warnings -A clippy::missing_const_for_thread_local
    else
        echo "check-targets.sh: Rust's standard library for $target is missing" >&2
        status=77
    fi
done
exit $status
