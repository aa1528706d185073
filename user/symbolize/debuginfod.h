/* Debug files from the servers in DEBUGINFOD_URLS. If that is not set, nothing is asked of anyone.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "support/error.h"

/* A zeroed one is ready. The client library is loaded when it is first needed. */
struct debuginfod {
	bool was_tried;
	void *library, *client;
};

/* A descriptor of the debug file with that build id, or a negative number. It may take long. */
int debuginfod_fetch(struct debuginfod *debuginfod, const void *build_id, ssize_t size,
		     const struct warnings *warnings);

void debuginfod_close(struct debuginfod *debuginfod);
