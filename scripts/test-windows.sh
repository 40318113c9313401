#!/usr/bin/env bash
# Builds the tests for Windows with MinGW, and runs them under Wine on lavapipe. It installs what is
# missing, saying so first, and ends with status 77 if that cannot be done.
# Usage: scripts/test-windows.sh [--short] [ARGUMENT...]
# Further arguments go to the test binaries. $WINDOWS_VULKAN_LOADER may name a vulkan-1.dll for the
# tests of layers. Wine's processes count as elevated, so it must be one that trusts the environment.
set -euo pipefail
cd "$(dirname "$0")/.."

target=x86_64-pc-windows-gnu
# These run on Wine's own vulkan-1.dll, which loads no layers, and those on one that does.
plain=(--test={delivery,drivers,reports,tracy,vulkan})
layered=(--test={portable,process})
# The model checker's coroutines cannot unwind with MinGW.
skipped=(--skip=model_check::)
if [[ ${1:-} == --short ]]; then
    shift
    # These take long, and are about no system's ways.
    skipped+=(--skip={bounds::,bytes::,random::,a_million,past_the_end_of_the_pool,viewers_may_come})
else
    plain+=(--lib --test={built_frames,counters,crash,puffin,study})
fi

unavailable() {
    echo "test-windows.sh: $*" >&2
    exit 77
}

[[ $(uname -sm) == 'Linux x86_64' ]] || unavailable "this needs Linux on x86-64"
scripts/install.sh windows || unavailable "its packages could not be installed"
for tool in wine wineserver Xvfb x86_64-w64-mingw32-g++; do
    command -v "$tool" >/dev/null || unavailable "$tool is missing"
done
scripts/add-target.sh $target || unavailable "Rust's standard library for $target is missing"

work=${CARGO_TARGET_DIR:-target}/windows
mkdir -p "$work"
work=$(cd "$work" && pwd)

# Debian has a second compiler, whose C++ library lacks the threads that Tracy needs.
CXX_x86_64_pc_windows_gnu=$(command -v x86_64-w64-mingw32-g++{-posix,} | head -1 || true)
export CXX_x86_64_pc_windows_gnu
# MinGW 10's headers lack this constant.
export CXXFLAGS_x86_64_pc_windows_gnu='-DRelationProcessorDie=((LOGICAL_PROCESSOR_RELATIONSHIP)5)'
# Wine's dbghelp can loop for ever if a driver is unloaded while Tracy has it list the libraries.
CXXFLAGS_x86_64_pc_windows_gnu+=' -DTRACY_NO_CALLSTACK'
export CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_DEV_STRIP=debuginfo CARGO_INCREMENTAL=${CARGO_INCREMENTAL:-0}
export LAYER_TARGET_DIR=${LAYER_TARGET_DIR:-$work/../layer}
export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER='timeout 900 wine'
cargo_test=(cargo test --target "$target" --package=tracing-vulkan{,-cli} --all-features --no-fail-fast)
"${cargo_test[@]}" --no-run "${plain[@]}" "${layered[@]}"

export WINEPREFIX=$work/prefix WINEDEBUG=${WINEDEBUG:--all}
# Wine would ask for its .NET and its browser, add to the desktop's menus, and wait in its debugger.
no_extras='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
export WINEDLLOVERRIDES=$no_extras
# Windows programs cannot load Linux's validation layer.
export RIG_VALIDATION=0

# Wine's Vulkan needs a display.
exec {display}< <(exec Xvfb -displayfd 1 -screen 0 640x480x24 -noreset -nolisten tcp 2>/dev/null)
server=$!
trap 'wineserver --kill; kill $server' EXIT
read -r -u "$display" number
export DISPLAY=:$number
unset WAYLAND_DISPLAY

mkdir -p "$WINEPREFIX"
timeout 600 wine wineboot &>"$work/wine.log"
# An open window keeps Wine and its desktop running. A desktop that a test's child had to start
# would inherit that child's pipes, and the test would wait for them to close.
wine notepad &>>"$work/wine.log" &
timeout 120 wine winecfg -v win10 &>>"$work/wine.log"
system=$WINEPREFIX/drive_c/windows/system32
for library in libstdc++-6.dll libgcc_s_seh-1.dll libwinpthread-1.dll; do
    cp "$("$CXX_x86_64_pc_windows_gnu" -print-file-name=$library)" "$system"
done
[[ -e $system/bcryptprimitives.dll ]] ||
    x86_64-w64-mingw32-gcc -shared scripts/windows/bcryptprimitives.c -o "$system/bcryptprimitives.dll"
loader=${WINDOWS_VULKAN_LOADER:-$work/vulkan-1.dll}
[[ -n ${WINDOWS_VULKAN_LOADER:-} ]] ||
    rustc --edition=2024 --target=$target --crate-type=cdylib -Dwarnings scripts/windows/loader.rs -o "$loader"
cp --remove-destination "$loader" "$system/vulkan-1.dll"

status=0
WINEDLLOVERRIDES="$no_extras;vulkan-1=b" "${cargo_test[@]}" "${plain[@]}" -- "${skipped[@]}" "$@" || status=1
WINEDLLOVERRIDES="$no_extras;vulkan-1=n" "${cargo_test[@]}" "${layered[@]}" -- "${skipped[@]}" "$@" || status=1
exit $status
