#!/usr/bin/env bash
# Packages the working tree, then builds and runs the README's program and the minimal example
# against that package alone.
set -euo pipefail
cd "$(dirname "$0")/.."

# The program needs a C++ compiler to build, and the Vulkan loader to run.
scripts/install.sh demo

features=$(scripts/features.sh | sed 's|^|tracing-vulkan/|')
work=${CARGO_TARGET_DIR:-target}/check-package
mkdir -p "$work"
work=$(cd "$work" && pwd)
rm -rf "$work"/{package,tracing-vulkan,program}
# The README's dependency is a folder of this name beside the program.
mkdir -p "$work"/{tracing-vulkan,program/src/bin}

cargo package --quiet --allow-dirty --no-verify --target-dir "$work"
archive=$(echo "$work"/package/*.crate)
size=$(wc -c <"$archive")
if ((size > 10000000)); then
    echo "the package has $size bytes, and crates.io takes 10 MB; add to exclude in Cargo.toml" >&2
    exit 1
fi
# A package's files all bear one old date, which would make an earlier build look fresh.
tar -xzmf "$archive" -C "$work/tracing-vulkan" --strip-components 1
cd "$work/tracing-vulkan"

for file in LICENSE-APACHE LICENSE-MIT $(grep -o ']([^):#]*[)#]' README.md | tr -d ']()#'); do
    if [[ ! -e $file ]]; then
        echo "the package lacks $file; check the README's link, and exclude in Cargo.toml" >&2
        exit 1
    fi
done

# The README's first block in this language.
block() {
    awk -v fence='```'"$1" 'inside && /^```/ { exit } inside; index($0, fence) == 1 { inside = 1 }' README.md
}
block rust >../program/src/main.rs
cp examples/minimal.rs ../program/src/bin
cat >../program/Cargo.toml <<END
[package]
name = "readme"
edition = "2024"

$(block toml)

[profile.dev]
debug = false
incremental = false

[lints.rust]
unused = "allow"

[workspace]
END
# The versions that the tests ran with, so that another crate's release cannot fail this check.
cp Cargo.lock ../program
# The crate looks for the lock file above the target directory.
ln -sf program/Cargo.lock "$work"

cd ../program
# Tests that run at the same time may need Tracy's usual port.
export CARGO_TARGET_DIR=$work/target TRACY_PORT=19999
cargo run --quiet --bin readme
zones=$(cargo run --quiet --bin minimal)
if [[ $(cut -d : -f 1 <<<"$zones" | xargs) != "fill fill/small fill/large" ]]; then
    echo "the minimal example printed other zones than its own: $zones" >&2
    exit 1
fi
# Some features embed files that the README's do not need.
cargo check --quiet --features "$features"

cat >src/bin/process.rs <<'END'
fn main() {
    let (_layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
    unsafe { profiler.watch_process() }.unwrap();
}
END
cargo run --quiet --bin process --features tracing-vulkan/watch-process

cargo add --quiet --optional --no-default-features tracing-tracy@0.11
if [[ $(cargo run --quiet --bin readme 2>&1) != *"cargo update tracy-client@0.19"* ]]; then
    echo "a lock file with two of Tracy's clients gave no warning" >&2
    exit 1
fi
echo "The programs build and run against the package, which has $((size / 1000)) kB."
