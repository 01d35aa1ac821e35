/* What the GPU rows share with their floors, which call NVIDIA's libraries directly. */
#ifndef ROTA_BENCH_ROWS_GPU_H
#define ROTA_BENCH_ROWS_GPU_H

#include <math.h>

#include "tools/bench/touch.h"

enum {
	BENCH_GPU_FLOATS = 4,
	BENCH_GPU_CHAIN_NODES = 256,
	BENCH_GPU_REDUCTIONS = 64, /* in a line, between one upload and one download */
};

/* Both ranks start from side 0's stamp, so each sum doubles it. */
static inline float bench_gpu_reduced(const struct bench_call *call)
{
	return ldexpf(bench_stamp(call, 0), BENCH_GPU_REDUCTIONS);
}

/* Only in a build with CUDA. */
int bench_serve_bare_launch(void);
int bench_serve_bare_chain(void);

/* Only in a build with NCCL. */
int bench_serve_bare_nccl(void);

#endif
