/* For a build without PMIx. */
#include "base/error.h"
#include "net/pmix.h"

int rota_pmix_open(struct rota_hosts *out, struct rota_error *err)
{
	(void)out;
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "this rota was built without PMIx, so it cannot join its launcher's job; "
			 "unset PMIX_NAMESPACE to run alone");
}

void rota_pmix_close(void)
{
}
