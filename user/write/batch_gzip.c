#include "write/batch_gzip.h"

#include <dlfcn.h>
#include <isa-l/igzip_lib.h>

#include "support/array.h"
#include "support/error.h"

struct batch_gzip {
	__typeof__(isal_deflate_stateless_init) *init;
	__typeof__(isal_deflate_stateless) *deflate;
	struct isal_zstream stream;
	uint8_t memory[ISAL_DEF_LVL1_DEFAULT];
	ARRAY(uint8_t) output;
};

struct batch_gzip *batch_gzip_open(struct traceprobe_error *error)
{
	void *library = dlopen("libisal.so.2", RTLD_NOW);
	void *init = library ? dlsym(library, "isal_deflate_stateless_init") : NULL;
	void *deflate = init ? dlsym(library, "isal_deflate_stateless") : NULL;
	struct batch_gzip *gzip = deflate ? calloc(1, sizeof(*gzip)) : NULL;

	if (!gzip) {
		error_system(error, ENOTSUP,
			     "HTTP outputs need ISA-L to compress (%s): install libisal2 or isa-l",
			     dlerror() ?: "out of memory");
		return NULL;
	}
	gzip->init = init;
	gzip->deflate = deflate;
	return gzip;
}

bool batch_gzip_compress(struct batch_gzip *gzip, struct traceprobe_text *batch)
{
	struct isal_zstream *stream = &gzip->stream;
	/* At worst it is stored, with 5 bytes for each 64 KiB. */
	size_t bound = batch->size + batch->size / 1024 + 1024;

	if (!ARRAY_RESERVE(gzip->output, bound))
		return false;
	gzip->init(stream);
	stream->gzip_flag = IGZIP_GZIP;
	stream->level = 1;
	stream->level_buf = gzip->memory;
	stream->level_buf_size = sizeof(gzip->memory);
	stream->next_in = (uint8_t *)batch->data;
	stream->avail_in = (uint32_t)batch->size;
	stream->next_out = gzip->output.items;
	stream->avail_out = (uint32_t)bound;
	stream->end_of_stream = true;
	if (gzip->deflate(stream) != COMP_OK)
		return false;
	*batch = (struct traceprobe_text){ (char *)gzip->output.items, stream->total_out };
	return true;
}

void batch_gzip_close(struct batch_gzip *gzip)
{
	if (gzip)
		free(gzip->output.items);
	free(gzip);
}
