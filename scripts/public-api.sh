#!/usr/bin/env bash
# Compares the crate's public API, with every released feature on, with the listing in public-api.txt.
# No line of scripts/public-api/released.txt may go. A release copies the listing there.
# Usage: scripts/public-api.sh [--update]
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $# -gt 1 || ${1:---update} != --update ]]; then
    echo "usage: $0 [--update]" >&2
    exit 2
fi

target=${CARGO_TARGET_DIR:-$PWD/target}
work=$target/public-api
json=$target/doc/tracing_vulkan.json
mkdir -p "$work"
work=$(cd "$work" && pwd)

# JSON output is unstable. Only rustdoc may see the variable that allows it: build scripts watch
# it, so in cargo's environment it would rebuild every dependency.
cat >"$work/rustdoc" <<'END'
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@"
END
chmod +x "$work/rustdoc"
rm -f "$json"
RUSTDOC=$work/rustdoc cargo rustdoc --quiet --lib --features "$(scripts/features.sh)" \
    --target-dir "$target" -- -Z unstable-options --output-format json --document-hidden-items

cargo build --quiet --locked --manifest-path scripts/public-api/Cargo.toml --target-dir "$work"
if ! "$work/debug/list-public-api" "$json" >"$work/listing.txt"; then
    echo "cannot read the JSON of $(rustdoc --version); use Rust 1.95, or pin the release of" \
        "public-api that reads it in scripts/public-api/Cargo.toml" >&2
    exit 1
fi
# The manual's modules exist only in rustdoc.
sed -i '/^pub mod tracing_vulkan::manual\b/d' "$work/listing.txt"

if gone=$(grep -vxFf "$work/listing.txt" scripts/public-api/released.txt); then
    printf 'These have been released, and programs that use them would break:\n%s\n' "$gone" >&2
    exit 1
fi
if (($# == 1)); then
    cp "$work/listing.txt" public-api.txt
elif ! diff -u --label public-api.txt --label "the source" public-api.txt "$work/listing.txt"; then
    echo "The public API has changed. A line that goes breaks users, and one that comes stays for" \
        "ever. If you mean it, run: scripts/public-api.sh --update" >&2
    exit 1
fi
