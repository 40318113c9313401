#!/usr/bin/env bash
# Installs what is missing, then runs every test. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh test
exec cargo test --workspace --all-features --no-fail-fast "$@"
