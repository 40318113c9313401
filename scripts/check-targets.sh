#!/usr/bin/env bash
# Checks the library and the command for systems on which no test runs. It installs their standard
# libraries, saying so first, and ends with status 77 if one cannot be had and the others pass.
# Usage: scripts/check-targets.sh [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

# The last two have 32 bits, and so other calling conventions and smaller C types.
(($#)) || set -- aarch64-apple-darwin aarch64-linux-android i686-pc-windows-msvc armv7-linux-androideabi
# Naming a library keeps Tracy's client from being compiled, which needs the target's C++ compiler.
export TRACY_CLIENT_LIB=TracyClient

status=0
for target; do
    if scripts/add-target.sh "$target"; then
        echo "==> $target"
        cargo clippy --quiet --target "$target" --package=tracing-vulkan{,-cli} --all-features -- -D warnings
    else
        echo "check-targets.sh: Rust's standard library for $target is missing" >&2
        status=77
    fi
done
exit $status
