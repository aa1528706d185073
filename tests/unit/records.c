#include "records.h"

#include <inttypes.h>
#include <stdio.h>

#include "decode/bundle.h"
#include "decode/capture.h"
#include "sites/site.h"
#include "support/text.h"

void records_add(struct records *records, const struct record *record)
{
	if (records->size + RECORD_PADDED(record->size) > sizeof(records->bytes))
		abort();
	memcpy(records->bytes + records->size, record, record->size);
	records->size += RECORD_PADDED(record->size);
}

struct records *records_new(uint64_t min_duration_ns, uint64_t sample)
{
	struct trace_summary summary = { RECORDS_ORIGIN, .min_duration_ns = min_duration_ns,
					 .sample = sample };
	struct record_session session = capture_session(&summary);
	struct records *records = calloc(1, sizeof(*records));

	if (!records)
		abort();
	session.max_string = 64;
	session.window = 1;
	records_add(records, &session.head);
	records_clock(records, 0, 0);
	records_stamp(records, RECORD_CATEGORY, 0, 0, 0, 1, 0);
	records_stamp(records, RECORD_CATEGORY, 0, 0, 1, 1, 0);
	return records;
}

static uint32_t site_add(struct records *records, unsigned category, const char *name, uint8_t kind,
			 uint8_t flags, const char *types, const char *first_key)
{
	const char *const keys[] = { first_key, "y", "z" };
	bool is_scope = kind == TRACEPROBE_KIND_SCOPE || kind == TRACEPROBE_KIND_SCOPE_END;
	struct site_value values[COUNT_OF(keys)];
	struct site site = { category ? "b" : "a", name,	 "",
			     .values = values,	   .kind = kind, .flags = flags };
	struct record_site *record;

	site.pair = site_pair(text_of(site.category), text_of(is_scope ? name : ""), is_scope);
	for (; types[site.value_count]; site.value_count++)
		values[site.value_count] =
			(struct site_value){ keys[site.value_count],
					     { .type = (uint8_t)types[site.value_count] } };
	record = site_record(&site, "");
	if (!record)
		abort();
	record->id = record->key = ++records->sites;
	record->category = category;
	record->pool = flags & TRACEPROBE_SITE_BUFFERED ? RECORDS_POOL : 0;
	records_add(records, &record->head);
	free(record);
	return records->sites;
}

uint32_t records_site(struct records *records, unsigned category, const char *name, uint8_t kind,
		      uint8_t flags, const char *types)
{
	return site_add(records, category, name, kind, flags, types, "x");
}

static struct record_stamp stamp_of(enum record_type type, size_t size, uint32_t tid, uint64_t time,
				    uint32_t id)
{
	return (struct record_stamp){ { (uint32_t)size, type, 0 }, tid / 10, tid, time, id, 0 };
}

void records_hit(struct records *records, uint32_t tid, uint64_t time, uint32_t site,
		 uint64_t value)
{
	struct record_hit hit = {
		stamp_of(RECORD_HIT, sizeof(hit), tid, RECORDS_ORIGIN + time, site), { value }
	};

	records_add(records, &hit.stamp.head);
}

void records_text(struct records *records, uint32_t tid, uint64_t time, const char *name,
		  uint8_t kind, const char *key, const char *text)
{
	struct record_hit hit = { stamp_of(RECORD_HIT, sizeof(hit), tid, RECORDS_ORIGIN + time,
					   site_add(records, 0, name, kind, 0, "\x1b", key)),
				  { strlen(text) } };

	memcpy(hit.values + 1, text, hit.values[0]);
	records_add(records, &hit.stamp.head);
}

void records_stamp(struct records *records, enum record_type type, uint32_t tid, uint64_t time,
		   uint32_t id, uint16_t flags, uint32_t lost)
{
	struct record_stamp stamp = stamp_of(type, sizeof(stamp), tid, RECORDS_ORIGIN + time, id);

	stamp.head.flags = flags;
	stamp.lost = lost;
	records_add(records, &stamp.head);
}

void records_batch(struct records *records, uint32_t tid, uint64_t base_cycles, uint32_t events,
		   const void *bytes, size_t size)
{
	struct record_batch *batch = calloc(1, sizeof(*batch) + size);

	if (!batch)
		abort();
	batch->stamp =
		stamp_of(RECORD_BATCH, sizeof(*batch) + size, tid, base_cycles, RECORDS_POOL);
	batch->events = events;
	memcpy(batch + 1, bytes, size);
	records_add(records, &batch->stamp.head);
	free(batch);
}

void records_clock(struct records *records, uint64_t time, uint64_t cycles)
{
	struct record_clock clock = {
		{ sizeof(clock), RECORD_CLOCK, 0 }, RECORDS_ORIGIN + time, cycles, 0
	};

	records_add(records, &clock.head);
}

struct describer {
	struct sink sink;
	FILE *to;
	size_t bundles;
	bool shows_ids;
};

static void describe(struct sink *sink, const struct traceprobe_event *event)
{
	FILE *to = SINK_OWNER(sink, struct describer)->to;

	fprintf(to, "%d %.*s %" PRIu64, event->thread->tid, (int)event->name.size, event->name.data,
		event->time_ns - RECORDS_ORIGIN);
	if (event->duration_ns)
		fprintf(to, "+%" PRIu64, event->duration_ns);
	if (event->flags & TRACEPROBE_EVENT_UNFINISHED)
		fputc('!', to);
	if (SINK_OWNER(sink, struct describer)->shows_ids)
		fprintf(to, " %" PRIx64 "<%" PRIx64 "@%x %u %" PRIu64, event->span_id,
			event->parent_id, event->trace_id[7], event->depth, event->self_ns);
	if (event->id)
		fprintf(to, " #%" PRIu64, event->id);
	for (uint32_t i = 0; i < event->arg_count; i++)
		if (event->args[i].type <= TRACEPROBE_TYPE_UINT)
			fprintf(to, " %" PRId64, event->args[i].value.i);
		else if (event->args[i].type == TRACEPROBE_TYPE_STRING)
			fwrite(event->args[i].value.text.data, 1, event->args[i].value.text.size,
			       to);
	fputc('\n', to);
}

static char *describe_all(const struct records *records, size_t piece, struct describer *describer,
			  struct trace_summary *summary)
{
	struct decoder *decoder = decoder_new();
	char *text = NULL;
	size_t size;

	describer->shows_ids = records->shows_ids;
	describer->to = open_memstream(&text, &size);
	if (!decoder || !describer->to)
		abort();
	for (size_t at = 0; at < records->size; at += piece) {
		piece = piece < records->size - at ? piece : records->size - at;
		memcpy(decoder_space(decoder, piece), records->bytes + at, piece);
		if (decoder_decode(decoder, piece, &describer->sink, NULL) < 0) {
			fputs("corrupt\n", describer->to);
			break;
		}
	}
	decoder_finish(decoder, &describer->sink);
	*summary = *decoder_summary(decoder);
	decoder_free(decoder);
	fclose(describer->to);
	return text;
}

char *records_describe(const struct records *records, size_t piece, struct trace_summary *summary)
{
	return describe_all(records, piece, &(struct describer){ .sink.event = describe }, summary);
}

static void describe_bundle(struct sink *sink, const struct bundle *bundle)
{
	SINK_OWNER(sink, struct describer)->bundles++;
	bundle_open(bundle, sink);
}

static uint64_t watch_nothing(struct sink *sink, const struct traceprobe_text *name)
{
	(void)sink;
	(void)name;
	return UINT64_MAX;
}

char *records_describe_bundled(const struct records *records, size_t largest,
			       struct trace_summary *summary, size_t *bundles)
{
	struct describer describer = { .sink = { describe, .largest_bundle = largest,
						 .bundle = describe_bundle,
						 .site_meet = watch_nothing } };
	char *text = describe_all(records, records->size, &describer, summary);

	*bundles += describer.bundles;
	return text;
}
