#!/usr/bin/env bash
# Runs the Tracy tests on a copy of the working tree that has Bevy's versions of Tracy's crates.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
copy=$CARGO_TARGET_DIR/tracy-0.18
rm -rf "$copy"
mkdir -p "$copy"
cp -a Cargo.toml Cargo.lock README.md benches build crates examples src tests "$copy"
cd "$copy"

sed -i 's/^tracing-tracy = { version = "[^"]*"/tracing-tracy = { version = "0.11"/' Cargo.toml
cargo update --quiet tracing-tracy
cargo update --quiet tracy-client@0.19 --precise 0.18.5
if (($(grep -c '^name = "tracy-client-sys"' Cargo.lock) != 1)); then
    echo "the copy has several of Tracy's clients; see $copy/Cargo.lock" >&2
    exit 1
fi
# The whole workspace gives the dependencies the features with which they have been built already.
cargo test --workspace --all-features --test tracy -- --skip stalls:: --skip bounds::
