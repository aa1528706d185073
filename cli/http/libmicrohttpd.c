#include "http/libmicrohttpd.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "message.h"

#define FIND(name) found = found && (mhd.name = (__typeof__(mhd.name))dlsym(library, "MHD_" #name));

const struct libmicrohttpd *libmicrohttpd_load(void)
{
	static struct libmicrohttpd mhd;
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
	bool found = library;

	LIBMICROHTTPD_FUNCTIONS(FIND)
	if (!found)
		message_print("serving HTTP needs libmicrohttpd 0.9.73 or later (%s)", dlerror());
	return found ? &mhd : NULL;
}
