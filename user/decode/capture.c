#include "decode/capture.h"

#include <string.h>
#include <xxhash.h>

/* The same hash with the CPU's widest vectors, three times as fast. Not every build has it. */
__attribute__((weak)) XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t size);

struct capture_block capture_block(const void *bytes, size_t size)
{
	XXH64_hash_t hash = (XXH3_64bits_dispatch ?: XXH3_64bits)(bytes, size);

	return (struct capture_block){ (uint32_t)size, __builtin_parityl(size) != 0,
				       (uint32_t)hash };
}

struct capture_start capture_start(const struct record_session *session)
{
	struct capture_start start = { .header.version = RECORD_VERSION,
				       .block = capture_block(session, sizeof(*session)),
				       .session = *session };

	memcpy(start.header.magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	return start;
}

struct record_session capture_session(const struct trace_summary *summary)
{
	struct record_session session = {
		.head = { sizeof(session), RECORD_SESSION, 0 },
		.origin_ns = summary->origin_ns,
		.origin_wall_ns = summary->origin_wall_ns,
		.min_duration_ns = summary->min_duration_ns,
		.sample = summary->sample,
	};

	memcpy(session.host, summary->host, sizeof(session.host));
	memcpy(session.boot_id, summary->boot_id, sizeof(session.boot_id));
	return session;
}
