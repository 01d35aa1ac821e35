#!/bin/bash
# Each public header is installed, is part of rota.h, and compiles alone as C99 and as C++.
set -euo pipefail

# compile HEADER COMPILER FLAG...
compile() {
	local compiler
	read -ra compiler <<< "$2"
	printf '#include <rota/%s>\n#include <rota/%s>\nint main(void) { return 0; }\n' "$1" "$1" |
		"${compiler[@]}" "${@:3}" -I"$ROTA_SOURCE/lib/include" -fsyntax-only \
			-Wall -Wextra -Wpedantic -Wundef -Werror -
}

fail() {
	echo "$1" >&2
	exit 1
}

for path in "$ROTA_SOURCE"/lib/include/rota/*.h; do
	header=${path##*/}
	grep -qF "lib/include/rota/$header" "$ROTA_SOURCE/lib/Makefile.inc" ||
		fail "lib/Makefile.inc does not install $header"
	[[ $header == rota.h ]] || grep -qF "<rota/$header>" "${path%/*}/rota.h" ||
		fail "rota.h does not include $header"
	[[ $header == rota.h ]] || grep -qF 'extern "C"' "$path" ||
		fail "$header lacks C linkage for C++"
	compile "$header" "${ROTA_CC:?}" -x c -std=c99 -Wstrict-prototypes
	[[ -z $ROTA_CXX ]] || compile "$header" "$ROTA_CXX" -x c++ -std=c++11
done
