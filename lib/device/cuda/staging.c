#include "device/cuda/staging.h"

#include <string.h>

#include "device/cuda/gpu.h"

enum {
	LINE_BYTES = 64,
	/* So that the GPU fetches one piece of a large tensor while the host stages the next. */
	MAX_PIECE_BYTES = 1 << 20,
};

/* A piece never wraps: where one line is left at the ring's end, an empty piece fills it. */
struct piece {
	uint64_t mark;
	void *destination; /* on the host; NULL for a copy to the device */
	size_t size_bytes;
	_Alignas(LINE_BYTES) char data[];
};

static struct piece *piece_at(const struct rota_cuda_staging *staging, uint64_t offset)
{
	return (void *)(staging->memory + offset % ROTA_CUDA_STAGING_BYTES);
}

static size_t footprint_bytes(const struct piece *piece)
{
	return sizeof(*piece) + (piece->size_bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
}

static size_t next_piece_limit_bytes(const struct rota_cuda_staging *staging)
{
	size_t free_bytes = ROTA_CUDA_STAGING_BYTES - (staging->next - staging->oldest);
	size_t to_end_bytes = ROTA_CUDA_STAGING_BYTES - staging->next % ROTA_CUDA_STAGING_BYTES;
	size_t room_bytes = ROTA_LESSER(free_bytes, to_end_bytes) - sizeof(struct piece);

	return ROTA_LESSER(room_bytes, (size_t)MAX_PIECE_BYTES);
}

int rota_cuda_staging_init(struct rota_cuda_staging *staging, struct rota_error *err)
{
	void *memory = NULL;
	int rc = rota_cuda_call(err, cuMemHostAlloc, &memory, ROTA_CUDA_STAGING_BYTES, 0);

	*staging = (struct rota_cuda_staging){ .memory = memory };
	return rc;
}

void rota_cuda_staging_destroy(struct rota_cuda_staging *staging)
{
	if (staging->memory)
		rota_cuda.cuMemFreeHost(staging->memory);
}

static int queue_piece(struct piece *piece, CUstream stream,
		       const struct rota_cuda_transfer *transfer, struct rota_error *err)
{
	if (transfer->direction == ROTA_COPY_TO_HOST) {
		piece->destination = transfer->to;
		return rota_cuda_call(err, cuMemcpyDtoHAsync, piece->data,
				      rota_cuda_address(transfer->from), piece->size_bytes, stream);
	}
	memcpy(piece->data, transfer->from, piece->size_bytes);
	return rota_cuda_call(err, cuMemcpyHtoDAsync, rota_cuda_address(transfer->to), piece->data,
			      piece->size_bytes, stream);
}

int rota_cuda_staging_queue(struct rota_cuda_staging *staging, CUstream stream,
			    struct rota_cuda_transfer *transfer, struct rota_error *err)
{
	struct piece *piece = piece_at(staging, staging->next);
	size_t limit_bytes = next_piece_limit_bytes(staging);
	int rc;

	piece->mark = transfer->mark;
	piece->destination = NULL;
	piece->size_bytes = ROTA_LESSER(transfer->size_bytes, limit_bytes);
	rc = piece->size_bytes ? queue_piece(piece, stream, transfer, err) : ROTA_OK;
	if (rc)
		return rc;
	staging->next += footprint_bytes(piece);
	transfer->to += piece->size_bytes;
	transfer->from += piece->size_bytes;
	transfer->size_bytes -= piece->size_bytes;
	return ROTA_OK;
}

void rota_cuda_staging_retire(struct rota_cuda_staging *staging, uint64_t mark)
{
	while (staging->oldest != staging->next) {
		const struct piece *piece = piece_at(staging, staging->oldest);

		if (piece->mark > mark)
			return;
		if (piece->destination)
			memcpy(piece->destination, piece->data, piece->size_bytes);
		staging->oldest += footprint_bytes(piece);
	}
	/* Starting over keeps small copies in lines that are already cached. */
	staging->oldest = 0;
	staging->next = 0;
}
