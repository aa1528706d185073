#include "arena.h"

#include <sys/mman.h>

#include "decode/decoder.h"
#include "engine/agent/drain.h"
#include "support/clock.h"

#define PID 77
#define IMAGE 3
#define KEY 9
#define GUARD_SIZE (2U << 20)
#define READ_SIZE (1U << 20)
#define MOST_DRAINS 8

struct place {
	void *start;
	size_t size;
};

/* Whatever reads past its end faults. */
static void *guarded_map(size_t size)
{
	void *memory = mmap(NULL, size + GUARD_SIZE, PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED || mprotect(memory, size, PROT_READ | PROT_WRITE) < 0)
		abort();
	return memory;
}

static char *events_put(char *at, size_t count)
{
	while (count--)
		at = mempcpy(at, &(uint64_t){ (uint64_t)KEY << TRACEPROBE_EVENT_TIME_BITS },
			     TRACEPROBE_EVENT_HEADER_SIZE);
	return at;
}

static void memory_fill(struct family *family, struct agent_pool *pool, uint64_t time)
{
	struct agent_chunk *chunk = family_chunk(family, AGENT_CHUNKS - 1);
	struct agent_entry *names = (struct agent_entry *)(chunk + 1);
	struct agent_entry *events = (struct agent_entry *)((char *)(names + 1) + 32);
	struct traceprobe_batch *batch = (struct traceprobe_batch *)pool->batches[0];

	*chunk = (struct agent_chunk){ .entries = 2, .length = 1, .image = IMAGE };
	*names = (struct agent_entry){
		32, time, PID, PID, .type = AGENT_ENTRY_THREAD_BEGIN, .clock = AGENT_CLOCK_NS
	};
	*events = (struct agent_entry){ AGENT_CURSOR(3, 3 * TRACEPROBE_EVENT_HEADER_SIZE), time,
					PID, PID, .clock = AGENT_CLOCK_NS };
	events_put((char *)(events + 1), 3);
	family->lease->chunks[AGENT_CHUNK_WORDS - 1] = UINT64_C(1) << 63;

	*batch = (struct traceprobe_batch){ .base = time, .in_ns = 1 };
	for (int i = 0; i < 2; i++)
		batch->cursor = TRACEPROBE_CURSOR_ADD(batch->cursor, TRACEPROBE_EVENT_HEADER_SIZE);
	events_put((char *)(batch + 1), 2);
	pool->claims[0] =
		(struct agent_claim){ { AGENT_CLAIM(0) }, .pid = PID, .tid = PID, .image = IMAGE };
}

static void stream_begin(struct spool *spool, uint64_t time)
{
	const struct record_session session = { { sizeof(session), RECORD_SESSION, 0 },
						time - 2,
						.window = 1U << 30 };
	const struct record_stamp on = { { sizeof(on), RECORD_CATEGORY, 1 }, .time = time - 1 };
	const struct {
		struct record_site site;
		char texts[8];
	} site = { { { sizeof(site), RECORD_SITE, 0 },
		     .id = 1,
		     .pool = 1,
		     .key = KEY,
		     .kind = TRACEPROBE_KIND_INSTANT },
		   "c\0n\0f\0o" };

	spool_append(spool, &session.head);
	spool_append(spool, &site.site.head);
	spool_append(spool, &on.head);
}

static struct arena_outcome stream_decode(struct spool *spool, struct spool_reader *reader)
{
	struct decoder *decoder = decoder_new();
	struct arena_outcome outcome = { .is_decoded = true };
	long size;

	while (outcome.is_decoded &&
	       (size = spool_read(spool, reader, decoder_space(decoder, READ_SIZE), READ_SIZE, 0)) >
		       0)
		outcome.is_decoded = decoder_decode(decoder, (size_t)size, NULL, NULL) == 0;
	outcome.events = decoder_summary(decoder)->events;
	outcome.lost = decoder_summary(decoder)->lost;
	outcome.damaged = decoder_summary(decoder)->uncertain_gaps;
	decoder_free(decoder);
	return outcome;
}

static void script_run(struct drain *drain, struct family *family, const uint8_t *script,
		       size_t size)
{
	struct agent_pool *pool = family->pools->memory;
	const struct place places[] = {
		{ family_chunk(family, AGENT_CHUNKS - 1), 160 },
		{ family_chunk(family, AGENT_CHUNKS - 2), 160 },
		{ &family->lease->chunks[AGENT_CHUNK_WORDS - 1], sizeof(uint64_t) },
		{ family->lease, offsetof(struct agent_lease, chunks) },
		{ family->lease->losses, 2 * sizeof(struct agent_loss) },
		{ pool->batches[0], 64 },
		{ pool->claims, 2 * sizeof(struct agent_claim) },
	};
	size_t drains = 0;

	for (const uint8_t *step = script; step + 4 <= script + size; step += 4) {
		const size_t which = step[0] % (COUNT_OF(places) + 1);

		if (which < COUNT_OF(places))
			((uint8_t *)places[which]
				 .start)[(step[1] | step[2] << 8) % places[which].size] = step[3];
		else if (drains++ < MOST_DRAINS)
			drain_run(drain, step[3] & 1);
	}
}

struct arena_outcome arena_play(const uint8_t *script, size_t size)
{
	static struct chunk_progress progress[AGENT_CHUNKS];
	static struct drain drain;
	struct pool pool = { guarded_map(sizeof(*pool.memory)), -1, .stream_id = 1, .users = 1 };
	struct family family = { guarded_map(AGENT_ARENA_SIZE), .pid = PID, .pools = &pool,
				 .progress = memset(progress, 0, sizeof(progress)) };
	struct families families = { .list = &family };
	struct record_clock clock = { { sizeof(clock), RECORD_CLOCK, 0 }, .time = clock_now() };
	struct spool_reader reader = { 0 };
	struct spool spool = { 0 };
	struct arena_outcome outcome;

	family.lease = family.arena->leases;
	drain = (struct drain){ &families, &spool, .direct_pool = 1 };
	if (spool_init(&spool, -1, NULL) < 0)
		abort();
	spool_join(&spool, &reader);
	stream_begin(&spool, clock.time);
	memory_fill(&family, pool.memory, clock.time);
	script_run(&drain, &family, script, size);
	drain.last_ns = clock.time = clock_now();
	if (!ARRAY_PUSH(family.ended_images, (struct image_end){ IMAGE, clock.time }) ||
	    !ARRAY_PUSH(drain.ends, (struct program_end){ PID, 0, clock.time }))
		abort();
	drain_run(&drain, true);
	clock.time = clock_now();
	spool_append(&spool, &clock.head);
	spool_close(&spool);
	outcome = stream_decode(&spool, &reader);
	spool_free(&spool);
	drain_free(&drain);
	free(family.ended_images.items);
	munmap(family.arena, AGENT_ARENA_SIZE + GUARD_SIZE);
	munmap(pool.memory, sizeof(*pool.memory) + GUARD_SIZE);
	return outcome;
}
