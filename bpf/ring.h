/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The rings, and the memory shared with the collector.
 *
 * Events go to the shard of their CPU, so running threads do not share a lock. A thread that
 * migrates has records in several shards, and the decoder restores its order by time. Rare records
 * that must not be crowded out have the side ring. The shards are separate maps because filling a
 * map of maps waits for RCU once for each.
 */
#pragma once

#include "control.h"
#include "kernel.h"

const volatile struct control_settings settings;
struct control_state control;

#define RING(name) \
	struct { \
		__uint(type, BPF_MAP_TYPE_RINGBUF); \
	} name SEC(".maps");
#define SHARDS(F) \
	F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define DEFINE_SHARD(i) RING(shard##i)
#define PICK_SHARD(i) \
	if (settings.shard_mask >= (i) && index == (i)) \
		return &shard##i;
#define TRY_SHARD(i) \
	if (settings.shard_mask >= (i) && ring_has_room(&shard##i, size)) \
		return i;

SHARDS(DEFINE_SHARD)
RING(side_ring)
RING(requests)

static __always_inline void *shard_at(__u32 index)
{
	SHARDS(PICK_SHARD)
	return &shard0;
}

static __always_inline __u32 shard_own(void)
{
	return bpf_get_smp_processor_id() & settings.shard_mask;
}

static __always_inline bool ring_has_room(void *ring, __u32 size)
{
	/* The margin is for the slot's header, and for another thread that is as far as we are. */
	return bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + 2 * size <
	       bpf_ringbuf_query(ring, BPF_RB_RING_SIZE);
}

/*
 * Batches can fill a shard in milliseconds, so when the CPU's own is full they go to any other.
 * This is global so that the verifier goes through its branches once, and not for each caller.
 */
__noinline __u32 shard_with_room(__u32 size)
{
	__u32 own = shard_own();

	if (ring_has_room(shard_at(own), size))
		return own;
	SHARDS(TRY_SHARD)
	return own;
}

/* A wake-up costs an interrupt, so there is one for each sleep of the collector at most. */
static __always_inline __u64 ring_wake_flag(void *ring)
{
	if (!READ_ONCE(control.collector_asleep) ||
	    bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) < settings.wake_bytes)
		return BPF_RB_NO_WAKEUP;
	control.collector_asleep = 0;
	return BPF_RB_FORCE_WAKEUP;
}

/* The flag for a record that goes to this shard. `last` is its writer's, and 0 at first. */
static __always_inline __u16 shard_enter(__u8 *last, __u32 index)
{
	if (*last == index + 1)
		return 0;
	*last = index + 1;
	return RECORD_MOVED;
}

static __always_inline bool shard_write(__u32 index, void *record, __u64 size)
{
	void *ring = shard_at(index);

	return !bpf_ringbuf_output(ring, record, size, ring_wake_flag(ring));
}

/* The slot must be submitted or discarded even if this fails. */
static __always_inline bool shard_reserve(__u32 index, struct bpf_dynptr *slot, __u32 size,
					  __u64 *wake_flag)
{
	void *ring = shard_at(index);

	*wake_flag = ring_wake_flag(ring);
	return !bpf_ringbuf_reserve_dynptr(ring, size, 0, slot);
}

static __always_inline bool side_write(void *record, __u64 size)
{
	return !bpf_ringbuf_output(&side_ring, record, size, ring_wake_flag(&side_ring));
}

static __always_inline bool request_send(struct request *request, __u64 size)
{
	bpf_get_current_comm(request->name, sizeof(request->name));
	if (!bpf_ringbuf_output(&requests, request, size, BPF_RB_FORCE_WAKEUP))
		return true;
	__sync_fetch_and_add(&control.requests_dropped, 1);
	return false;
}

static __always_inline void request_tell(enum request_type type, __u32 pid, __u32 other)
{
	request_send(&(struct request){ .type = type, .pid = pid, .other = other },
		     sizeof(struct request));
}
