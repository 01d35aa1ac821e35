/* Digests that tell things apart which differ by accident. They withstand no attack. */
#ifndef ROTA_BASE_DIGEST_H
#define ROTA_BASE_DIGEST_H

#include <stdint.h>
#include <string.h>

static inline uint64_t rota_digest_word(uint64_t digest, uint64_t word)
{
	digest = (digest + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
	return digest ^ digest >> 29;
}

static inline uint64_t rota_digest_bytes(uint64_t digest, const void *data, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes; at += sizeof(digest)) {
		uint64_t word = 0;

		memcpy(&word, (const char *)data + at,
		       size_bytes - at < sizeof(word) ? size_bytes - at : sizeof(word));
		digest = rota_digest_word(digest, word);
	}
	return rota_digest_word(digest, size_bytes);
}

#endif
