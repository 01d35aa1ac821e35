#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"
#include "graph/printable.h"

const struct fuzz_target fuzz_targets[] = {
	{ "client", fuzz_client },
	{ "rank", fuzz_rank },
	{ "worker", fuzz_worker },
	{ "device_name", fuzz_device_name },
	{ "graph", fuzz_graph },
	{ "key", fuzz_key },
	{ "literal", fuzz_literal },
	{ "npy", fuzz_npy },
	{ "safetensors", fuzz_safetensors },
#ifdef HAVE_HTTP
	{ "http", fuzz_http },
	{ "kserve", fuzz_kserve },
#endif
};
const size_t fuzz_target_count = ROTA_COUNT(fuzz_targets);

void fuzz_fail(const char *what, const char *why, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s%s%s\n", file, line, what, *why ? ": " : "", why);
	abort();
}

bool fuzz_accepted(int rc, const struct rota_error *err)
{
	if (!rc)
		return true;
	fuzz_require((int)err->code == rc && err->message[0]);
	if (rc == ROTA_INTERNAL)
		fuzz_fail("a refusal that blames the input", err->message, __FILE__, __LINE__);
	return false;
}

bool fuzz_accepted_printably(int rc, const struct rota_error *err)
{
	if (fuzz_accepted(rc, err))
		return true;
	for (const char *at = err->message; *at; at++)
		if (rota_char_is_control(*at))
			fuzz_fail("a printable message", err->message, __FILE__, __LINE__);
	return false;
}

char *fuzz_text(const char *data, size_t size_bytes)
{
	char *text = strndup(data, size_bytes);

	fuzz_require(text);
	return text;
}

const char *fuzz_file(const char *data, size_t size_bytes)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("fuzz", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	fuzz_require(ftruncate(fd, (off_t)size_bytes) == 0);
	fuzz_require(pwrite(fd, data, size_bytes, 0) == (ssize_t)size_bytes);
	return path;
}
