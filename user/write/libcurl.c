#include "write/libcurl.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "support/cleanup.h"
#include "support/error.h"

#define FIND(name) \
	found = found && (curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name));

const struct libcurl *libcurl_load(struct traceprobe_error *error)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct libcurl curl;
	static bool found;
	LOCKED(&lock);
	void *library;

	if (found)
		return &curl;
	library = dlopen("libcurl.so.4", RTLD_NOW);
	found = library;
	LIBCURL_FUNCTIONS(FIND)
	found = found && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	if (!found)
		error_system(
			error, ENOTSUP,
			"HTTP outputs need libcurl (%s): install it, or write a file and send that with `traceprobe convert` from elsewhere",
			dlerror() ?: "it did not start");
	return found ? &curl : NULL;
}
