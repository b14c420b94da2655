#!/usr/bin/env bash
# Record what a program asks for, prewarm it into a pack, then serve with compiling forbidden.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# 1. In development, run the real workload.
HIPJIT_RECORD=$work/kernels.txt hipjit run 'gelu(x)' --dtype f16 --values 1 >/dev/null
cat "$work/kernels.txt"

# 2. When the image is built. With --arch gfx942,gfx1100 this needs no GPU.
hipjit prewarm "$work/kernels.txt" -o "$work/kernels.pack"
hipjit prewarm "$work/kernels.txt" -o "$work/kernels.pack" --check

# 3. In production: no cache, no daemon and no compiler.
export HIPJIT_PACKS=$work/kernels.pack HIPJIT_COMPILE=never
export HIPJIT_CACHE_DIR=$work/none HIPJIT_SOCKET=$work/none
hipjit run 'gelu(x)' --dtype f16 --values -1,0,1
hipjit run 'mish(x)' --dtype f16 --values 1 || echo "mish was not prewarmed"
