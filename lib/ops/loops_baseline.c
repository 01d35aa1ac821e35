/* The loops for what every CPU of the architecture has. */
#define LOOPS rota_baseline_loops
#define LEVEL ROTA_VECTOR_BASELINE
#define TARGET

#include "ops/loops_template.h"
