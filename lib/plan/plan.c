#include "plan/plan.h"

#include <string.h>

#include "base/error.h"

int rota_plan_map(int fd, const struct rota_plan **out, struct rota_error *err)
{
	int rc =
		rota_segment_map_whole(fd, ROTA_PLAN_MAGIC, ROTA_PLAN_VERSION, false, (void **)out);

	return rc ? rota_fail_errno(err, -rc, "cannot map the plan") : ROTA_OK;
}

static struct rota_device_id stage_device(const struct rota_plan *plan, size_t index)
{
	return rota_plan_device(plan, rota_plan_stage(plan, index)->partition);
}

unsigned rota_plan_stage_owner(const struct rota_plan *const *plans, unsigned number, size_t index)
{
	const struct rota_device_id device = stage_device(plans[number], index);

	for (unsigned owner = number - plans[number]->variant;; owner++) {
		const struct rota_device_id other = stage_device(plans[owner], index);

		if (!memcmp(&device, &other, sizeof(device)))
			return owner;
	}
}
