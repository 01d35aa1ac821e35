#!/bin/sh
# Usage: stock_clients.sh ROTA
#
# NVIDIA's tritonclient and perf_analyzer drive rota serve. It is no part of `make check`, since it
# needs: pip install 'tritonclient[http]' ml_dtypes perf-analyzer
# The last needs glibc 2.38. $PERF_ANALYZER may name another command for it.
set -eu

exec "${PYTHON:-python3}" "$(dirname "$0")/stock_clients.py" "${1:?name the rota command}" \
	"${PERF_ANALYZER:-perf_analyzer}"
