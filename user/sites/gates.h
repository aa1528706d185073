/* Finds the gates in a dynamic loader or a C library. */
#pragma once

#include "sites/elf_file.h"
#include "sites/site.h"

int gates_find(struct object *object, const struct elf_file *file, struct traceprobe_error *error);
