/* Windows, from the driver's virtual memory management. See struct rota_device_ops. */
#ifndef ROTA_DEVICE_CUDA_WINDOWS_H
#define ROTA_DEVICE_CUDA_WINDOWS_H

#include "device/device.h"

bool rota_cuda_make_window(struct rota_device *device, size_t least_bytes,
			   struct rota_device_window *out);
bool rota_cuda_map_window(struct rota_device *device, struct rota_device_window *window);
void rota_cuda_unmap_window(struct rota_device *device, const struct rota_device_window *window);

#endif
