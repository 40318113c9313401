#!/usr/bin/env bash
# Installs Rust's standard library for a target if it is missing, saying so first.
# Usage: scripts/add-target.sh TARGET
set -euo pipefail

has_library() { compgen -G "$(rustc --print target-libdir --target "$1")/libstd-*.rlib" >/dev/null; }

has_library "$1" && exit 0
if ! command -v rustup >/dev/null; then
    echo "rustup is missing; install Rust's standard library for $1 with your package manager" >&2
    exit 1
fi
echo "Installing Rust's standard library for $1 with rustup"
# Two of rustup must not change one toolchain at once.
flock "$(rustc --print sysroot)" rustup target add "$1"
has_library "$1"
