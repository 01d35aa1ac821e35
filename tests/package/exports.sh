#!/bin/bash
# The headers, the export list and the shared object name the same functions.
set -euo pipefail

declared() {
	cat "$ROTA_SOURCE"/lib/include/rota/*.h | grep -v '^#' | tr '\n' ' ' |
		grep -oE 'ROTA_API [^(;]*\(' | sed -E 's/.*[ *](\w+)\($/\1/' | sort
}

listed() {
	sed -nE 's/^\t(\w+);$/\1/p' "$ROTA_SOURCE/lib/librota.map" | sort
}

exported() {
	nm -D --defined-only "$ROTA_BUILD/lib/.libs/librota.so" |
		awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

listed | grep -x rota_version > /dev/null
diff -u --label 'the headers' --label librota.map <(declared) <(listed)
diff -u --label librota.map --label librota.so <(listed) <(exported)
