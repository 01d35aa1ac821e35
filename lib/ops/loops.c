#include "ops/loops.h"

const struct rota_loops *rota_loops_at(enum rota_vector_level level)
{
#ifdef __x86_64__
	/* F16C is older than AVX2 in each vendor's line, and not all compilers can ask for it. */
	if (level == ROTA_VECTOR_AVX2 && __builtin_cpu_supports("avx2") &&
	    __builtin_cpu_supports("fma"))
		return &rota_avx2_loops;
	if (level == ROTA_VECTOR_AVX512 && __builtin_cpu_supports("avx512bw") &&
	    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
		return &rota_avx512_loops;
#endif
	return level == ROTA_VECTOR_BASELINE ? &rota_baseline_loops : NULL;
}

const struct rota_loops *rota_loops_best(void)
{
	const struct rota_loops *loops = rota_loops_at(ROTA_VECTOR_AVX512);

	if (!loops)
		loops = rota_loops_at(ROTA_VECTOR_AVX2);
	return loops ? loops : &rota_baseline_loops;
}
