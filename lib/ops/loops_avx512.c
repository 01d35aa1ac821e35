/* The loops for x86-64 CPUs with AVX-512. */
#ifdef __x86_64__
#include <immintrin.h>

#define LOOPS rota_avx512_loops
#define LEVEL ROTA_VECTOR_AVX512
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma")))

#define FLOAT16_LANES 16
#define WIDEN_FLOAT16_VECTOR(out, in) \
	_mm512_storeu_ps(out, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(in))))
#define NARROW_FLOAT16_VECTOR(out, in)     \
	_mm256_storeu_si256((void *)(out), \
			    _mm512_cvtps_ph(_mm512_loadu_ps(in), _MM_FROUND_TO_NEAREST_INT))

#include "ops/loops_template.h"
#endif
