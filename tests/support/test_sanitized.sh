#!/bin/bash
# sanitized.sh notices a fault in a process that nobody waits for or listens to.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
$ROTA_CC -x c -fsanitize=address,undefined -fno-sanitize-recover=all -o "$folder/orphan" - << 'END'
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (fork())
		return 0;
	close(STDERR_FILENO);
	usleep(200000);
	for (int i = 0; i < 100; i++) {
		char *block = malloc(1);

		if (strcmp(argv[1], "leak") != 0)
			free(block);
		if (strcmp(argv[1], "use-after-free") == 0)
			return *block;
	}
	return strcmp(argv[1], "undefined") == 0 ? 1 << 16 * argc : 0;
}
END

run=("$ROTA_SOURCE/tests/support/sanitized.sh" "$folder/orphan")
"${run[@]}" nothing
for fault in leak use-after-free undefined; do
	if output=$("${run[@]}" "$fault") || ! grep -q "SUMMARY: .*$fault" <<< "$output"; then
		echo "$fault went unnoticed: $output"
		exit 1
	fi
done
