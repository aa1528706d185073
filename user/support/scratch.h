/* Files with no name, for what is too large for memory. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>

/* Not /tmp, which is often memory itself. */
static inline const char *scratch_folder(void)
{
	const char *folder = secure_getenv("TMPDIR");

	return folder && *folder ? folder : "/var/tmp";
}

static inline int scratch_open(void)
{
	return open(scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}
