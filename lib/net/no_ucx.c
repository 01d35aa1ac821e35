/* The wire of a build without UCX. */
#include "base/error.h"
#include "net/wire.h"

static int refuse(struct rota_net *net, struct rota_wire **out, struct rota_net_address *address,
		  struct rota_error *err)
{
	(void)net;
	(void)out;
	(void)address;
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "this rota was built without UCX, which a job of several hosts needs");
}

const struct rota_wire_ops rota_ucx = { .open = refuse };
