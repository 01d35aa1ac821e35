#!/bin/bash
# Each folder of lib includes only those that docs/architecture.md lists before it.
set -euo pipefail
cd "$ROTA_SOURCE"

# shellcheck disable=SC2016 # the backquotes are Markdown's
mapfile -t layers < <(sed -nE 's/^\| `(lib\/)?([a-z]+)` \|.*/\2/p' docs/architecture.md)
below=()
for layer in "${layers[@]}"; do
	below+=("$layer")
	[[ -d lib/$layer ]] && layer=lib/$layer
	if grep -rnE --include='*.[ch]' '^#include "[a-z]+/' "$layer" |
		grep -vE "\"($(IFS='|' && echo "${below[*]}"))/"; then
		echo "$layer reaches upward" && exit 1
	fi
done
for folder in lib/*/; do
	[[ $folder == lib/include/ || " ${layers[*]} " == *" $(basename "$folder") "* ]] ||
		{ echo "docs/architecture.md does not list $folder" && exit 1; }
done
