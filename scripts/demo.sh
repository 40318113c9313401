#!/usr/bin/env bash
# Installs what is missing, then runs the demo. Arguments go to the demo: try --help.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

"$root/scripts/install.sh" demo
# No change of directory, so that a relative --out means what the caller meant.
exec cargo run --manifest-path "$root/Cargo.toml" --profile demo --package demo -- "$@"
