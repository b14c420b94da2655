#!/usr/bin/env bash
# Eight processes start together and need one kernel. The daemon compiles it once.
set -euo pipefail
work=$(mktemp -d)
export HIPJIT_SOCKET=$work/socket HIPJIT_CACHE_DIR=$work/cache

hipjit serve 2>"$work/log" &
daemon=$!
trap 'kill $daemon; wait $daemon; rm -rf "$work"' EXIT
until hipjit status >/dev/null 2>&1; do kill -0 $daemon && sleep 0.05; done

ranks=()
for rank in {1..8}; do
    hipjit run 'x*x + 1' --values "$rank" >"$work/rank$rank" &
    ranks+=($!)
done
for rank in "${ranks[@]}"; do wait "$rank"; done

paste -d ' ' "$work"/rank?
hipjit status --json | grep -o '"compiles": *[0-9]*'
