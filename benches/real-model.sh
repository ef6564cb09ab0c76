#!/usr/bin/env bash
# Measures a real model on a sample of some corpora, bare and scaffolded.
# Usage: benches/real-model.sh MODEL BASE_URL PERCENT CORPUS...
set -euo pipefail
model=$1 base_url=$2 percent=$3
shift 3
tomc=${TOMC:-tomc}
samples=$(mktemp -d)
trap 'rm -r "$samples"' EXIT

for corpus in "$@"; do
  name=$(basename "$corpus")
  "$tomc" corpus split "$corpus" --shares "sample=$percent,rest=$((100 - percent))" -o "$samples/$name" >&2
  mv "$samples/$name/sample.jsonl" "$samples/$name.jsonl"
done
"$tomc" eval "$samples"/*.jsonl --model "$model" --base-url "$base_url" --baseline --concurrency 1
