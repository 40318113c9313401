#!/usr/bin/env bash
# Installs what the demo or the tests need and this machine lacks, saying so first.
# Usage: scripts/install.sh [demo|test|windows]
set -euo pipefail

purpose=${1:-test}
if [[ $purpose != demo && $purpose != test && $purpose != windows ]]; then
    echo "unknown purpose '$purpose'; usage: $0 [demo|test|windows]" >&2
    exit 2
fi

if ! command -v cargo >/dev/null; then
    echo "cargo is missing; install Rust 1.92 or later from https://rustup.rs" >&2
    exit 1
fi

if [[ $(uname) != Linux ]]; then
    echo "This needs a C++ compiler, a Vulkan driver and, for the tests, the validation layer."
    echo "The Vulkan SDK (https://vulkan.lunarg.com) has the loader and the layer."
    exit 0
fi

libraries=$(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null || true)
has_command() { command -v "$1" >/dev/null; }
has_library() { [[ $libraries == *"$1"* ]]; }
has_manifest() {
    local directory
    for directory in /usr/share /usr/local/share /etc "${XDG_DATA_HOME:-${HOME:-}/.local/share}"; do
        compgen -G "$directory/vulkan/$1" >/dev/null && return
    done
    return 1
}
has_driver() { [[ -n ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] || has_manifest 'icd.d/lvp_icd*.json'; }
has_layer() { [[ -n ${VK_LAYER_PATH:-} ]] || has_manifest 'explicit_layer.d/*khronos_validation.json'; }

packages=()
missing=()
# need DEBIAN_PACKAGE DESCRIPTION CHECK...
need() {
    if ! "${@:3}"; then
        packages+=("$1")
        missing+=("$2")
    fi
}

need g++ "a C++ compiler, for Tracy's client" has_command c++
need libvulkan1 "the Vulkan loader" has_library libvulkan.so.1
need mesa-vulkan-drivers "lavapipe, Mesa's Vulkan driver that needs no GPU" has_driver
if [[ $purpose == windows ]]; then
    need wine "Wine, which runs the tests for Windows" has_command wine
    need wine64 "Wine's 64-bit part" has_command wine
    need g++-mingw-w64-x86-64-posix "MinGW, which builds them" has_command x86_64-w64-mingw32-g++
    need xvfb "Xvfb, as Wine's Vulkan needs a display" has_command Xvfb
fi
if [[ $purpose == test ]]; then
    need vulkan-validationlayers "the Vulkan validation layer" has_layer
    need xvfb "Xvfb, for the window test" has_command Xvfb
    need libx11-xcb1 "libX11-xcb, for the window test" has_library libX11-xcb.so.1
    need libxcursor1 "libXcursor, for the window test" has_library libXcursor.so.1
    need libxi6 "libXi, for the window test" has_library libXi.so.6
    need libxkbcommon-x11-0 "libxkbcommon-x11, for the window test" has_library libxkbcommon-x11.so.0
    [[ $(uname -m) != x86_64 ]] ||
        need qemu-user "QEMU, to test Tracy on a CPU like a virtual machine's" has_command qemu-x86_64
    need vulkan-tools "vkcube, for the tests of the command" has_command vkcube
    need glmark2-x11 "glmark2, for the tests of the command" has_command glmark2
    has_zink() { compgen -G '/usr/lib*/dri/zink_dri.so' >/dev/null || compgen -G '/usr/lib/*/dri/zink_dri.so' >/dev/null; }
    need libgl1-mesa-dri "Zink, which runs glmark2 on Vulkan" has_zink
    has_chromium() { has_command chromium || has_command chromium-browser || has_command google-chrome; }
    # Ubuntu has no package named chromium.
    chromium=chromium
    grep -qsi '^ID.*ubuntu' /etc/os-release && chromium=chromium-browser
    need "$chromium" "Chromium, for the tests of the HTML report" has_chromium
fi

# NVIDIA's library may not be shipped, and the tests of its bindings need no GPU.
cupti=$(dirname "$0")/../target/cupti
install_cupti() {
    [[ $purpose == test && ! -e $cupti/nvidia/cu13/lib/libnvperf_host.so ]] || return 0
    echo "Installing NVIDIA's nvidia-cuda-cupti package, under its own licence, into target/cupti"
    python3 -m pip install --quiet --no-deps --upgrade --target "$cupti" nvidia-cuda-cupti==13.0.85 ||
        echo "That failed, so the tests of NVIDIA's library will fail unless CUDA 13 is installed." >&2
}
if [[ $purpose == test && ! -d $cupti ]]; then
    has_pip() { python3 -m pip --version &>/dev/null; }
    need python3-pip "pip, to fetch NVIDIA's counter library" has_pip
fi
# After the packages, on whichever way this ends well.
trap '(($?)) || install_cupti' EXIT
((${#packages[@]})) || exit 0

echo "Missing on this machine:"
printf '  %s\n' "${missing[@]}"
if ! has_command apt-get; then
    # The checks above know the usual places only, so the build and the tests have the last word.
    echo "Install these with your package manager if what follows fails."
    exit 0
fi

as_root=()
if ((EUID != 0)); then
    if ! has_command sudo; then
        echo "sudo is missing; run as root: apt-get install ${packages[*]}" >&2
        exit 1
    fi
    as_root=(sudo)
fi
echo "Installing with apt-get: ${packages[*]}"
# One unreachable source should not stop an installation from the others.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${packages[@]}"
