/* The library brings libcurl and TLS with it, so it is not linked. */
#include "symbolize/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>

#define LIBRARY "libdebuginfod.so.1"

typedef void *begin_fn(void);
typedef int find_fn(void *client, const unsigned char *build_id, int size, char **path);
typedef void end_fn(void *client);

static void client_begin(struct debuginfod *debuginfod, const struct warnings *warnings)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS");

	debuginfod->was_tried = true;
	if (!urls || !*urls)
		return;
	debuginfod->library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	if (debuginfod->library)
		debuginfod->client = ((begin_fn *)dlsym(debuginfod->library, "debuginfod_begin"))();
	else
		warnings_add(warnings,
			     "DEBUGINFOD_URLS is ignored (%s): install elfutils' debuginfod client",
			     dlerror());
}

int debuginfod_fetch(struct debuginfod *debuginfod, const void *build_id, ssize_t size,
		     const struct warnings *warnings)
{
	if (!debuginfod->was_tried)
		client_begin(debuginfod, warnings);
	if (!debuginfod->client || size <= 0)
		return -1;
	return ((find_fn *)dlsym(debuginfod->library, "debuginfod_find_debuginfo"))(
		debuginfod->client, build_id, (int)size, NULL);
}

void debuginfod_close(struct debuginfod *debuginfod)
{
	if (debuginfod->client)
		((end_fn *)dlsym(debuginfod->library, "debuginfod_end"))(debuginfod->client);
	if (debuginfod->library)
		dlclose(debuginfod->library);
}
