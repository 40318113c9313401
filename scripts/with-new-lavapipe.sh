#!/usr/bin/env bash
# Runs a command on conda-forge's lavapipe, loader and validation layer, which are newer than Debian's.
# Usage: scripts/with-new-lavapipe.sh COMMAND...
# They are installed with micromamba in $NEW_LAVAPIPE_DIR, by default target/new-lavapipe.
set -euo pipefail
prefix=${NEW_LAVAPIPE_DIR:-$(cd "$(dirname "$0")/.." && pwd)/target/new-lavapipe}
driver=$prefix/share/vulkan/icd.d/lvp_icd.$(uname -m).json
layers=$prefix/share/vulkan/explicit_layer.d

if (($# == 0)); then
    echo "usage: $0 COMMAND..." >&2
    exit 2
fi
if [[ ! -f $driver || ! -f $prefix/lib/libvulkan.so.1 || ! -f $layers/VkLayer_khronos_validation.json ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is missing; install it, or set NEW_LAVAPIPE_DIR to a conda environment" \
            "that has mesa-lavapipe, libvulkan-loader and vulkan-validation-layers" >&2
        exit 1
    fi
    echo "Installing lavapipe, the loader and the validation layer from conda-forge in $prefix"
    verb=create
    [[ -d $prefix/conda-meta ]] && verb=install
    micromamba "$verb" -y -q -p "$prefix" -c conda-forge \
        'mesa-lavapipe=26.2' 'libvulkan-loader=1.4' 'vulkan-validation-layers=1.4.341'
fi

# The manifest names the layer without a path, so the system's would load in its place. Only the
# layer, the loader and the C++ runtime go on the search path, which compilers see too.
mkdir -p "$prefix/first"
ln -sf "$prefix"/lib/{libVkLayer_khronos_validation.so,libvulkan.so.1,libstdc++.so.6,libgcc_s.so.1} "$prefix/first"

export LD_LIBRARY_PATH=$prefix/first${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export VK_DRIVER_FILES=$driver VK_ICD_FILENAMES=$driver VK_LAYER_PATH=$layers
exec "$@"
