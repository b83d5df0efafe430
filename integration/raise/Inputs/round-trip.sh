#!/bin/bash
# Usage: round-trip.sh SOURCE PREFIX FLAGS...
# Compiles SOURCE as it is, and through --autodiff-raise and then $PASSES; checks
# that both behave alike. Leaves the raised module in PREFIX.mlir.
set -euo pipefail
source=$1 prefix=$2
shift 2
read -ra passes <<<"${PASSES:-}"

clang "$@" -DTABLE=raised -S -emit-llvm "$source" -o - |
  enzyme-mlir-opt --autodiff-raise=all "${passes[@]}" -o "$prefix.mlir"
enzyme-mlir-opt "$prefix.mlir" --emit-llvm -o "$prefix.ll"
# Optimizing the result exposes any wrong no-wrap flag or use of poison.
clang -O2 -Wno-override-module -DTABLE=original "$source" "$prefix.ll" \
  "$(dirname "$0")/compare.c" -o "$prefix.exe"
"$prefix.exe"
