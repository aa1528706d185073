/*
 * On overlayfs a write, or even a chmod, copies a file to the upper layer. Its name then leads to
 * the copy, while a process that had it mapped goes on running the lower one, which no path of the
 * process reaches.
 */
#pragma once

#include "sites/mappings.h"

/*
 * An O_PATH descriptor of the lower file, if the mapping may be of that. -EALREADY if it cannot be,
 * and another negative errno if the lower file is out of reach.
 */
int overlay_lower(const struct mappings *mappings, const struct mapping *mapping, int path_fd);
