#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"

static int load(struct rota_library *library, struct rota_error *err)
{
	void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "cannot load %s: %s",
				 library->title, dlerror());
	for (size_t i = 0; library->symbols[i]; i++) {
		void *address = dlsym(handle, library->symbols[i]);

		if (!address) {
			dlclose(handle);
			return rota_fail(err, ROTA_FAILED_PRECONDITION,
					 "%s is too old: %s has no %s", library->title,
					 library->file, library->symbols[i]);
		}
		memcpy((char *)library->pointers + i * sizeof(address), &address, sizeof(address));
	}
	library->loaded = true;
	return ROTA_OK;
}

int rota_library_load(struct rota_library *library, struct rota_error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int rc;

	pthread_mutex_lock(&lock);
	rc = library->loaded ? ROTA_OK : load(library, err);
	pthread_mutex_unlock(&lock);
	return rc;
}
