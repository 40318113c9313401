#!/usr/bin/env bash
# Prints the library's released features, one a line. A private one starts with an underscore.
set -euo pipefail
sed -n '/^\[features\]/,/^\[/s/^\([a-z][a-z0-9-]*\) = .*/\1/p' "$(dirname "$0")/../Cargo.toml"
