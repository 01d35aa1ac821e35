/* What a GPU's worker does between preparing its programs and saying that it is ready. */
#ifndef ROTA_WORKER_GPU_H
#define ROTA_WORKER_GPU_H

#include "executor/device_queue.h"

/* Uploads the constants and forms the cliques. Returns once the device is idle. */
int rota_worker_start_gpu(struct rota_device_queue *queue, struct rota_error *err);

#endif
