/* The loops for x86-64 CPUs with AVX2. */
#ifdef __x86_64__
#include <immintrin.h>

#define LOOPS rota_avx2_loops
#define LEVEL ROTA_VECTOR_AVX2
#define TARGET __attribute__((target("avx2,fma,f16c")))

#define FLOAT16_LANES 8
#define WIDEN_FLOAT16_VECTOR(out, in) \
	_mm256_storeu_ps((void *)(out), _mm256_cvtph_ps(_mm_loadu_si128((const void *)(in))))
#define NARROW_FLOAT16_VECTOR(out, in)                                                       \
	_mm_storeu_si128((void *)(out), _mm256_cvtps_ph(_mm256_loadu_ps((const void *)(in)), \
							_MM_FROUND_TO_NEAREST_INT))

#include "ops/loops_template.h"
#endif
