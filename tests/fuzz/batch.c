/* The input is what a target wrote in a batch. Each event must be counted, and the stream go on. */
#include <string.h>

#include "../unit/records.h"
#include "target.h"

#define EVENTS 40

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const types[] = { "\x06", "\x07\x1b", "\x13" };
	const uint8_t buffered = TRACEPROBE_SITE_BUFFERED;
	struct trace_summary summary, bundled;
	struct records *records;
	size_t bundles = 0;

	if (!size || size > TRACEPROBE_BATCH_CAPACITY)
		return 0;
	records = records_new(0, 0);
	records_site(records, 0, "", RECORD_KIND_DYNAMIC, buffered | RECORD_SITE_INLINE, "\x1f");
	records_site(records, 0, "", TRACEPROBE_KIND_BEGIN, buffered | TRACEPROBE_SITE_DYNAMIC_NAME,
		     "\x1b");
	for (uint8_t kind = TRACEPROBE_KIND_SCOPE; kind <= TRACEPROBE_KIND_FLOW_END; kind++)
		records_site(records, kind % 2, "site", kind, buffered, types[(kind + 2) % 3]);
	records_site(records, 0, "id", TRACEPROBE_KIND_SCOPE, buffered | TRACEPROBE_SITE_SCOPE_ID,
		     "\x0a");
	records_batch(records, 10, 5, EVENTS, data, size);
	records_clock(records, 1U << 25, 1U << 25);
	free(records_describe(records, SIZE_MAX, &summary));
	REQUIRE(summary.events + summary.lost == EVENTS);
	free(records_describe_bundled(records, TRACEPROBE_BATCH_SIZE, &bundled, &bundles));
	REQUIRE(bundled.events == summary.events && bundled.lost == summary.lost);
	free(records);
	return 0;
}
