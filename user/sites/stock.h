/* Reads the USDT probes that sys/sdt.h and its kin leave in .note.stapsdt. */
#pragma once

#include "sites/descriptions.h"
#include "sites/elf_file.h"
#include "sites/site.h"

int stock_read(struct object *object, const struct elf_file *file,
	       struct descriptions *descriptions, const struct warnings *warnings,
	       struct traceprobe_error *error);
