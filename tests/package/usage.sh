#!/bin/bash
# What the rota command does before, and after, any subcommand.
set -uo pipefail

# expect STATUS STREAM TEXT ARGUMENT...: TEXT is on that stream, and the other one is empty.
expect() {
	local status=$1 stream=$2 text=$3 found out err wanted other
	shift 3
	out=$("$ROTA_PROGRAM" "$@" 2> /dev/null)
	found=$?
	err=$("$ROTA_PROGRAM" "$@" 2>&1 > /dev/null)
	if [[ $stream == out ]]; then wanted=$out other=$err; else wanted=$err other=$out; fi
	[[ $found == "$status" && $wanted == *"$text"* && -z $other ]] && return
	printf 'rota %s: expected status %s and "%s" on std%s; got status %s and:\n%s\n%s\n' \
		"$*" "$status" "$text" "$stream" "$found" "$out" "$err"
	exit 1
}

expect 0 out 'rota 0.' --version
expect 0 out 'Commands:' --help
expect 0 out 'Commands:' help
expect 2 err 'Commands:'
expect 2 err "unknown command 'hepl'; did you mean 'help'?" hepl
expect 2 err "unknown command 'hepl'" help hepl
expect 2 err "unknown option '--frobnicate'" --frobnicate

for command in $("$ROTA_PROGRAM" --help | awk '/^  [a-z]/ && $1 != "help" { print $1 }'); do
	expect 0 out "rota $command" help "$command"
	expect 2 err "Try 'rota $command --help'" "$command" --frobnicate
	grep -q "rota $command" "$ROTA_SOURCE/docs/man/rota.1" || { echo "rota.1 lacks $command" && exit 1; }
done

message=$("$ROTA_PROGRAM" --version 2>&1 > /dev/full)
[[ $? == 1 && $message == *'No space left on device'* ]]
