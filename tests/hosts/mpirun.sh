#!/bin/bash
# rota run and rota launch under Open MPI, on hosts that share nothing but a bridge.
set -euo pipefail
# shellcheck source=tests/hosts/cluster.sh
. "$ROTA_SOURCE/tests/hosts/cluster.sh"
cd "$ROTA_CLUSTER"

rota_on 2 launch -q -n 2 "$ROTA_BUILD/tests/launch/actor" > sums
[[ $(< sums) == $'sum 10\nsum 10\nsum 10\nsum 10' ]]

# The link is cut with a step in flight.
ROTA_HOST_TIMEOUT=2 rota_on 3 run "$ROTA_SOURCE/tests/hosts/forever.yaml" > output 2> errors &
await grep -sq 10 output
on h1 "$ROTA_PROGRAM" status > report
expect report "^  1 'h1' \(this one\): /task:1/device:CPU:0$"
expect report '^  /task:2/device:CPU:0 +[0-9]+ +running'
cut_link 2
await grep -q UNAVAILABLE errors
expect errors 'host 2 \(h2\) is lost to host [01] \(h[01]\): it has been silent for 2 s'
mend_link 2
wait $! && exit 1
await all_have_exited

# Packets between two hosts vanish from the start, as behind a firewall.
for i in 0 1; do
	ip -n "h$i" neighbour replace "10.0.0.$((2 - i))" lladdr 02:00:00:00:00:99 dev eth0
done
ROTA_HOST_TIMEOUT=0.5 rota_on 2 launch -q -n 1 "$ROTA_BUILD/tests/launch/actor" 2> errors && exit 1
expect errors 'is lost to host [01] \(h[01]\): it has been silent for 0.5 s'
