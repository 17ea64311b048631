#!/bin/sh
# Writes src/ops/coefficients/NAME.inc from NAME.sollya, for the given names or for all scripts.
set -eu
cd "$(dirname "$0")"
[ $# -gt 0 ] || set -- *.sollya
for script; do
    name=${script%.sollya}
    body=$({ cat prelude.inc "$name.sollya"; echo 'quit;'; } | sollya --warnonstderr)
    # Sollya carries on after a failure.
    if printf '%s\n' "$body" | grep -Eq '(^|[ {])(error|NaN|-?infty)[,}]'; then
        echo "$name.sollya failed" >&2
        exit 1
    fi
    printf '/* Generated from tools/sollya/%s.sollya by generate.sh. */\n%s\n' "$name" "$body" |
        clang-format --assume-filename=coefficients.c >"../../src/ops/coefficients/$name.inc"
done
