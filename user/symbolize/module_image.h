/* What an ELF file and its debug information say of each address in its code. */
#pragma once

#include "sites/symbols.h"
#include "symbolize/debuginfod.h"
#include "symbolize/go_table.h"
#include "symbolize/inlines.h"

#define FRAME_MAX_NAME 512
#define CODE_POINT_NAMES_SIZE (INLINES_MAX_DEPTH * FRAME_MAX_NAME)

/* What all images share. */
struct image_sources {
	const struct warnings *warnings;
	struct debuginfod debuginfod;
	size_t symbol_bytes, dwarf_bytes;
};

/* A zeroed one is that of a file which could not be read. */
struct module_image {
	struct elf_file file;
	struct debug_elf debug, shared_debug;
	struct symbols symbols;
	struct go_table go;
	Dwarf_CFI *eh_frame;
	Dwarf *shared_dwarf;
	struct inlines inlines;
	size_t symbol_bytes, dwarf_bytes;
};

struct code_point {
	Dwarf_Frame *rules; /* to find the caller, or NULL; its owner frees it */
	bool is_go;
	int32_t go_frame_size;
	bool is_sigreturn; /* the next byte is where a signal handler returns to */
	const char *names; /* NUL-terminated each: those inlined, innermost first, and their host */
	size_t names_size;
};

/* `root` is the container's, or -1. Returns what limit has left it incomplete, or NULL. */
const char *image_read(struct module_image *image, int fd, const char *path, int root,
		       struct image_sources *sources);

struct code_point image_point(struct module_image *image, const char *path, uint64_t offset,
			      char names[static CODE_POINT_NAMES_SIZE]);

void image_free(struct module_image *image, struct image_sources *sources);
