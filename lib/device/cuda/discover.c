#include "device/cuda/discover.h"

#include <stdio.h>

#include "device/cuda/driver.h"

static void format_uuid(const CUuuid *uuid, char *text)
{
	text += sprintf(text, "GPU");
	for (unsigned i = 0; i < sizeof(uuid->bytes); i++) {
		bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

		text += sprintf(text, "%s%02x", starts_group ? "-" : "",
				(unsigned char)uuid->bytes[i]);
	}
}

static int describe(unsigned index, struct rota_gpu *gpu, struct rota_error *err)
{
	size_t memory_bytes;
	CUdevice device;
	CUuuid uuid;
	int rc = rota_cuda_find_device(index, &device, err);

	if (!rc)
		rc = rota_cuda_call(err, cuDeviceGetName, gpu->name, sizeof(gpu->name), device);
	if (!rc)
		rc = rota_cuda_call(err, cuDeviceGetPCIBusId, gpu->pci_bus_id,
				    sizeof(gpu->pci_bus_id), device);
	if (!rc)
		rc = rota_cuda_call(err, cuDeviceGetUuid, &uuid, device);
	if (!rc)
		rc = rota_cuda_call(err, cuDeviceTotalMem, &memory_bytes, device);
	if (rc)
		return rc;
	format_uuid(&uuid, gpu->uuid);
	gpu->memory_bytes = memory_bytes;
	return ROTA_OK;
}

int rota_cuda_list_gpus(struct rota_gpu *gpus, unsigned capacity, unsigned *count,
			struct rota_error *err)
{
	unsigned visible = 0;
	int rc = rota_cuda_start(&visible, err);

	visible = ROTA_LESSER(visible, capacity);
	for (unsigned i = 0; !rc && i < visible; i++)
		rc = describe(i, &gpus[i], err);
	*count = rc ? 0 : visible;
	return rc;
}
