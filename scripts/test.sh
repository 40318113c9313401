#!/usr/bin/env bash
# Installs what is missing, then runs every test. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh test
# One build of the command's layer serves every set of features.
export LAYER_TARGET_DIR=${LAYER_TARGET_DIR:-$PWD/target/layer}
exec cargo test --workspace --all-features --no-fail-fast "$@"
