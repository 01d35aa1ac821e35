#!/bin/sh
# Random nests of loops and branches, against TensorFlow's answers for the same nodes.
check=$ROTA_SHARED/conformance/check
if [ ! -f "$check" ]; then
	echo "skipped: there is no $check"
	exit 77
fi
exec "$PYTHON" "$check" "$ROTA_PROGRAM"
