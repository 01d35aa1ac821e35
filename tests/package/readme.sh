#!/bin/bash
# The README's programs are the examples that the tests run, and it lists every page of the manual.
set -euo pipefail
cd "$ROTA_SOURCE"

block() {
	sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/p" README.md | sed '1d;$d'
}

diff <(block c) docs/examples/ranks.c
diff <(block python) docs/examples/collatz.py
for page in docs/*.md; do
	grep -qF "($page)" README.md || { echo "the README does not link to $page" && exit 1; }
done
