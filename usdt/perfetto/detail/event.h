/* SPDX-License-Identifier: MIT */
/* Builds the event of a run-time category, whose layout is in abi.h. */
#ifndef TRACEPROBE_PERFETTO_EVENT_H
#define TRACEPROBE_PERFETTO_EVENT_H

#include "track.h"

namespace traceprobe_perfetto
{

/*
 * A lambda may name the event after it has given arguments, so those are written from a fixed
 * place, and the head is put before them at the end.
 */
class event
{
public:
	unsigned char kind;
	unsigned char flags = 0;
	uint64_t id = 0;
	uint64_t track = 0; /* a uuid, or 0 for the thread's own */

	event(unsigned char its_kind, text its_name) : kind(its_kind), name(its_name)
	{
	}
	event(const event &) = delete;

	/* Past the limit on arguments, the last one says how many were left out. */
	void add(text key, const scalar &value)
	{
		if (count == most_arguments)
			left_out++;
		else
			count++, put_pair(key, value);
	}

	void add_time(uint64_t ns)
	{
		time = ns;
		put_pair(TRACEPROBE_KEY_TIME, number(ns));
	}

	void add_track(const perfetto::Track &given, const std::string &own_name)
	{
		if (!given || given.uuid == perfetto::ThreadTrack::Current().uuid)
			return;
		const bool is_end = kind == TRACEPROBE_KIND_END;

		track = given.uuid;
		put_text_pair(TRACEPROBE_KEY_TRACK, is_end ? "" : track_name(given, own_name));
		if (kind == TRACEPROBE_KIND_SCOPE)
			kind = TRACEPROBE_KIND_BEGIN, flags = 0;
		if (kind == TRACEPROBE_KIND_BEGIN || is_end)
			put_pair(TRACEPROBE_KEY_TRACK_ID, number(track));
	}

	/* What the SDK's TrackEvent message offers, besides typed fields. */
	void set_name(text given)
	{
		later().name = given.copy();
		name = later().name;
	}
	void set_name(const char *data, size_t size)
	{
		set_name(perfetto::DynamicString(data, size));
	}
	annotation *add_debug_annotations()
	{
		return later().annotations.add_dict_entries();
	}
	void add_flow_ids(uint64_t flow)
	{
		later().flows.emplace_back(TRACEPROBE_KIND_FLOW_STEP, flow);
	}
	void add_terminating_flow_ids(uint64_t flow)
	{
		later().flows.emplace_back(TRACEPROBE_KIND_FLOW_END, flow);
	}

	/* A flow's point goes inside the span that it belongs to. */
	TRACEPROBE_PER_FILE_ void commit(int index)
	{
		if (!extras)
			return append(index);
		for (const annotation &given : extras->annotations.children)
			add_annotation(given);
		if (kind == TRACEPROBE_KIND_END)
			append_flows(index);
		append(index);
		if (kind != TRACEPROBE_KIND_END)
			append_flows(index);
	}

private:
	/* The decoder takes 32, of which the reserved keys may be five. */
	static constexpr unsigned most_arguments = TRACEPROBE_INLINE_MAX_ARGS - 6;
	static constexpr size_t longest_name = 1024, longest_key = 256;
	static constexpr size_t head_room = 2 + 4 + longest_name + 8;
	/* Texts are cut at this, which leaves room for every key and number below the batch's
	 * limit. */
	static constexpr size_t text_limit = 20 << 10, largest = 32 << 10;
	static constexpr size_t margin = 32;

	/* What only lambdas, trees and flows need. */
	struct extra {
		std::string name;
		annotation annotations;
		std::vector<std::pair<unsigned char, uint64_t>> flows;
	};

	text name;
	uint64_t time = 0;
	unsigned count = 0, left_out = 0;
	std::unique_ptr<extra> extras;
	std::unique_ptr<char[]> large;
	char *bytes = small;
	size_t used = head_room;
	char small[head_room + 512];

	static scalar number(uint64_t value)
	{
		return { TRACEPROBE_VALUE_UNSIGNED | 3, value, {} };
	}

	extra &later()
	{
		if (!extras)
			extras.reset(new extra);
		return *extras;
	}

	static char *put_text(char *to, traceprobe_sized_ given, size_t limit)
	{
		const size_t size = given.size < limit ? given.size : limit;
		const uint32_t word = !given.data ? TRACEPROBE_STRING_NULL
				      : size < given.size
					      ? static_cast<uint32_t>(size) | TRACEPROBE_STRING_CUT
					      : static_cast<uint32_t>(size);

		memcpy(to, &word, sizeof(word));
		if (size)
			memcpy(to + sizeof(word), given.data, size);
		return to + sizeof(word) + size;
	}

	__attribute__((noinline)) void put_pair(text key, const scalar &value)
	{
		const unsigned type = value.type ? value.type : TRACEPROBE_VALUE_STRING;

		if (!large && used + key.size + value.text.size + 16 + margin > sizeof(small)) {
			large.reset(new char[largest]);
			bytes = static_cast<char *>(memcpy(large.get(), small, used));
		}
		char *to = put_text(bytes + used, key, longest_key);

		*to++ = static_cast<char>(type);
		if (TRACEPROBE_VALUE_IS_STRING(type)) {
			to = put_text(to, value.text,
				      used + 64 < text_limit ? text_limit - used : 64);
		} else {
			memcpy(to, &value.word, sizeof(value.word));
			to += TRACEPROBE_VALUE_SIZE(type);
		}
		used = static_cast<size_t>(to - bytes);
	}

	void put_text_pair(text key, text value)
	{
		put_pair(key, { TRACEPROBE_VALUE_STRING, 0, value });
	}

	void add_annotation(const annotation &given)
	{
		std::string json;

		if (given.bracket) {
			given.write_json(json);
			add(given.name, { TRACEPROBE_VALUE_JSON, 0, text(json) });
		} else if (TRACEPROBE_VALUE_IS_STRING(given.value.type)) {
			add(given.name, { given.value.type, 0, text(given.bytes) });
		} else {
			add(given.name, given.value);
		}
	}

	TRACEPROBE_PER_FILE_ void append_flows(int index)
	{
		for (const auto &flow : extras->flows) {
			event point(flow.first, "flow");

			point.flags = TRACEPROBE_INLINE_ANY_FLOW;
			point.id = flow.second;
			if (time)
				point.add_time(time);
			point.append(index);
		}
	}

	TRACEPROBE_PER_FILE_ __attribute__((noinline)) void append(int index)
	{
		const own_names *names = own_names::get();
		const size_t id_size = flags ? sizeof(id) : 0;
		const size_t name_size = name.size < longest_name ? name.size : longest_name;

		if (left_out)
			put_pair("arguments_left_out", number(left_out));
		if (names && *names->thread)
			put_text_pair(TRACEPROBE_KEY_THREAD, names->thread);
		if (names && *names->process)
			put_text_pair(TRACEPROBE_KEY_PROCESS, names->process);
		char *const start = bytes + head_room - (2 + 4 + name_size + id_size);

		start[0] = static_cast<char>(kind);
		start[1] = static_cast<char>(flags);
		memcpy(put_text(start + 2, name, longest_name), &id, id_size);
#ifdef TRACEPROBE_DETAIL_DISABLED_H
		(void)index;
#else
		traceprobe_registry_append_(static_cast<unsigned>(index), start,
					    static_cast<uint32_t>(bytes + used - start));
#endif
	}
};

} // namespace traceprobe_perfetto

#endif
