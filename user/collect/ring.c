#include "collect/ring.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define FLAG_BITS (BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT)

/* The data is mapped once and not twice, which would double our resident size. */
int ring_open(struct ring *ring, int fd, uint32_t size, struct traceprobe_error *error)
{
	size_t page = (size_t)getpagesize();
	void *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	void *produced = mmap(NULL, page + size, PROT_READ, MAP_SHARED, fd, (off_t)page);

	*ring = (struct ring){ .size = size };
	ring->consumed = consumed == MAP_FAILED ? NULL : consumed;
	ring->produced = produced == MAP_FAILED ? NULL : produced;
	if (!ring->consumed || !ring->produced)
		return error_system(error, errno,
				    "cannot map a ring (%s): use a smaller --buffer-size",
				    strerror(errno));
	ring->data = (const uint8_t *)produced + page;
	return 0;
}

void ring_close(struct ring *ring)
{
	if (ring->consumed)
		munmap(ring->consumed, (size_t)getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, (size_t)getpagesize() + ring->size);
	*ring = (struct ring){ 0 };
}

uint64_t ring_end(const struct ring *ring)
{
	return __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
}

static const uint8_t *ring_at(const struct ring *ring, uint64_t position)
{
	return ring->data + (position & (ring->size - 1));
}

static uint32_t header_at(const struct ring *ring, uint64_t position)
{
	return __atomic_load_n((const uint32_t *)ring_at(ring, position), __ATOMIC_ACQUIRE);
}

static uint64_t position_after(uint64_t position, uint32_t header)
{
	return position + BPF_RINGBUF_HDR_SZ + RECORD_PADDED(header & ~FLAG_BITS);
}

/* How much of `size` lies before the ring wraps. */
static size_t before_wrap(const struct ring *ring, uint64_t position, size_t size)
{
	return MIN(size, ring->size - (position & (ring->size - 1)));
}

bool ring_is_blocked(const struct ring *ring)
{
	return *ring->consumed != ring_end(ring) &&
	       header_at(ring, *ring->consumed) & BPF_RINGBUF_BUSY_BIT;
}

bool ring_take(struct ring *ring, void *to, size_t size)
{
	uint64_t position = *ring->consumed, start = position + BPF_RINGBUF_HDR_SZ;
	uint32_t header;
	size_t first;

	if (position == ring_end(ring) ||
	    (header = header_at(ring, position)) & BPF_RINGBUF_BUSY_BIT)
		return false;
	size = MIN(size, header & ~FLAG_BITS);
	first = before_wrap(ring, start, size);
	memcpy(mempcpy(to, ring_at(ring, start), first), ring->data, size - first);
	__atomic_store_n(ring->consumed, position_after(position, header), __ATOMIC_RELEASE);
	return true;
}

/* A record may be smaller than its slot. What pads it is zeroed, so no stale bytes get out. */
static void record_move(const struct ring *ring, uint64_t start, uint32_t slot_size,
			struct spool *spool)
{
	static const uint64_t zeroes;
	uint32_t size = ((const struct record *)ring_at(ring, start))->size;
	size_t first = before_wrap(ring, start, size);

	if (size < sizeof(struct record_stamp) || size > slot_size)
		return;
	spool_put(spool, ring_at(ring, start), first);
	if (first < size)
		spool_put(spool, ring->data, size - first);
	if (size % sizeof(zeroes))
		spool_put(spool, &zeroes, RECORD_PADDED(size) - size);
}

uint64_t ring_drain(struct ring *ring, uint64_t end, uint64_t most, struct spool *spool)
{
	uint64_t position = *ring->consumed;

	for (end = MIN(end, position + most); position < end;) {
		uint32_t header = header_at(ring, position);

		if (header & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			record_move(ring, position + BPF_RINGBUF_HDR_SZ, header, spool);
		position = position_after(position, header);
	}
	__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	return position;
}
