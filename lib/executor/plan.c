#include "executor/plan.h"

#include "base/error.h"

int rota_plan_map(int fd, const struct rota_plan **out, struct rota_error *err)
{
	int rc =
		rota_segment_map_whole(fd, ROTA_PLAN_MAGIC, ROTA_PLAN_VERSION, false, (void **)out);

	return rc ? rota_fail_errno(err, -rc, "cannot map the plan") : ROTA_OK;
}
