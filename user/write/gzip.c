#include "write/gzip.h"

#include <zlib.h>

#include "support/array.h"
#include "write/bytes.h"

#define GZIP_WRAPPER 16 /* added to the window's size, it asks for a gzip header */
#define MEMORY_LEVEL 8
#define FLUSH_MARKER_BOUND 16
#define FINAL_STORED_BLOCK 1
#define STORED_HEADER_SIZE 5

struct checksum {
	uint32_t crc, size;
};

struct gzip {
	z_stream zlib;
	ARRAY(Bytef) output;
	struct checksum latest, previous;
};

struct gzip *gzip_open(void)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));

	if (gzip && deflateInit2(&gzip->zlib, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
				 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		free(gzip);
		return NULL;
	}
	return gzip;
}

void gzip_close(struct gzip *gzip)
{
	if (!gzip)
		return;
	deflateEnd(&gzip->zlib);
	free(gzip->output.items);
	free(gzip);
}

bool gzip_compress(struct gzip *gzip, struct iovec *piece)
{
	z_stream *zlib = &gzip->zlib;
	size_t bound = deflateBound(zlib, piece->iov_len) + FLUSH_MARKER_BOUND;

	gzip->previous = gzip->latest;
	/* With nothing to compress, only the header may be due. */
	if (!piece->iov_len && zlib->total_out)
		return true;
	if (!ARRAY_RESERVE(gzip->output, bound))
		return false;
	zlib->next_in = piece->iov_base;
	zlib->avail_in = (uInt)piece->iov_len;
	zlib->next_out = gzip->output.items;
	zlib->avail_out = (uInt)bound;
	if (deflate(zlib, Z_SYNC_FLUSH) != Z_OK || !zlib->avail_out)
		return false;
	gzip->latest = (struct checksum){ (uint32_t)zlib->adler, (uint32_t)zlib->total_in };
	*piece = (struct iovec){ gzip->output.items, bound - zlib->avail_out };
	return true;
}

void gzip_retract(struct gzip *gzip)
{
	gzip->latest = gzip->previous;
}

size_t gzip_end(const struct gzip *gzip, char *bytes, size_t size)
{
	uLong crc = crc32(gzip->latest.crc, (const Bytef *)bytes, (uInt)size);
	char *at = bytes;

	memmove(bytes + STORED_HEADER_SIZE, bytes, size);
	*at++ = FINAL_STORED_BLOCK;
	at = put_little_endian(at, size, 2);
	at = put_little_endian(at, ~size, 2);
	at = put_little_endian(at + size, crc, 4);
	at = put_little_endian(at, gzip->latest.size + size, 4);
	return (size_t)(at - bytes);
}
