/* What the GPU tests share: choosing the libraries, and moving tensors through a device. */
#ifndef ROTA_TESTS_CUDA_RIG_H
#define ROTA_TESTS_CUDA_RIG_H

#include "base/spec.h"
#include "device/device.h"
#include "tests/support/suite.h"

/*
 * From here on this process and its children load the test doubles, with @gpu_count GPUs. It may
 * start the program again, so call it first. Skips the program in a build without CUDA.
 */
void rig_use_doubles(unsigned gpu_count);

/* How many GPUs there are, found without initialising CUDA in this process. */
unsigned rig_count_gpus(void);

struct rota_device *rig_open(const struct rota_device_ops *ops, unsigned index);

/* Polls until all that is queued is done, or the device is lost. */
int rig_finish(struct rota_device *gpu, struct rota_error *err);

/* Stops the stream, after what is already queued, until the result is released. */
int rig_hold(struct rota_device *gpu);
void rig_release(int gate);

/* The caller frees the data of every tensor that these return. */
struct rota_tensor rig_host_tensor(const struct rota_spec *spec);
struct rota_tensor rig_gpu_tensor(struct rota_device *gpu, const struct rota_spec *spec);

/* Queues a copy into new device memory. */
struct rota_tensor rig_upload(struct rota_device *gpu, const struct rota_tensor *tensor);

/* Waits for a copy into new host memory. */
struct rota_tensor rig_download(struct rota_device *gpu, const struct rota_tensor *tensor);

int rig_all_reduce(struct rota_device *gpu, struct rota_device_clique *clique,
		   const struct rota_tensor *in, struct rota_tensor *out,
		   enum rota_reduction reduction, struct rota_error *err);

double rig_get(const struct rota_tensor *tensor, size_t index);
void rig_set(struct rota_tensor *tensor, size_t index, double value);

/* The tests that run alike on the doubles and on hardware. */
TCase *queue_tests(void);
TCase *kernel_tests(void);
TCase *job_tests(unsigned gpu_count);
TCase *flow_tests(unsigned gpu_count);
TCase *conformance_tests(unsigned gpu_count); /* NULL without the graphs */
TCase *clique_tests(void);		      /* needs two GPUs */

/* For a clique that is wanted for ever. Its id is still to be filled in. */
struct rota_clique_request rig_clique_request(unsigned rank, unsigned size);

/* Runs @body as ranks 0 and 1, each in a process of its own, with @clique_count cliques open. */
typedef void rig_rank_fn(struct rota_device *gpu, struct rota_device_clique **cliques,
			 unsigned rank);
void rig_run_two_ranks(unsigned clique_count, rig_rank_fn *body);

#endif
