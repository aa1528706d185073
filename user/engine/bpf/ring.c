#include "engine/bpf/ring.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "support/clock.h"
#include "support/thread.h"

#define TURN_BYTES (256U << 10) /* from one ring, before the next has its turn */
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

/* Gives the ring its turn. Returns how far it has been read. */
static uint64_t ring_drain(struct ring *ring, struct spool *spool)
{
	uint64_t position = *ring->consumed;

	for (uint64_t end = MIN(ring_end(ring), position + TURN_BYTES); position < end;) {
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

bool rings_drain(struct ring *rings, size_t count, struct spool *spool, uint64_t deadline_ns,
		 uint64_t *bytes_moved)
{
	uint64_t ends[RINGS_MAX];

	for (size_t i = 0; i < count; i++)
		ends[i] = ring_end(&rings[i]);
	for (;;) {
		uint64_t moved = 0;
		bool is_done = true;

		spool_begin(spool);
		for (size_t i = 0; i < count; i++) {
			struct ring *ring = &rings[i];
			/* While we wait for one ring, the others must not fill up. */
			uint64_t from = *ring->consumed, to = ring_drain(ring, spool);

			moved += to - from;
			is_done &= to >= ends[i];
		}
		spool_end(spool);
		*bytes_moved += moved;
		if (is_done)
			return true;
		if (clock_now() >= deadline_ns && !moved)
			return false;
		if (!moved)
			thread_sleep(NS_PER_MS / 20);
		for (size_t i = 0; i < count && clock_now() >= deadline_ns; i++)
			if (*rings[i].consumed < ends[i] && ring_is_blocked(&rings[i]))
				return false;
	}
}
