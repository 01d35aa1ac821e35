#!/bin/bash
# Runs a test, and fails it if a sanitizer reports on any process that it started. Nothing else
# would: no test sees how a worker or a supervisor exits, and some redirect their standard error.
set -uo pipefail

folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
# gcc 12 misreads the thread-local storage of a library that is loaded late, such as UCX, and its
# leak check then crashes now and again.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:log_path=$folder/report:intercept_tls_get_addr=0
# Beside gcc's ASan, only UBSan's summary goes to the file.
export UBSAN_OPTIONS=${UBSAN_OPTIONS:-}:log_path=$folder/report:print_summary=1:print_stacktrace=1
export TSAN_OPTIONS=${TSAN_OPTIONS:-}:log_path=$folder/report

# Leaks are reported at exit, perhaps after the test's own. All inherit a lock with their input.
touch "$folder/input"
{ flock 0 && "$@"; } < "$folder/input"
status=$?
flock --wait 10 "$folder/input" true

shopt -s nullglob
for report in "$folder"/report.*; do
	cat "$report"
	grep -qE '(ERROR|SUMMARY): \w+Sanitizer' "$report" && status=1
done
exit "$status"
