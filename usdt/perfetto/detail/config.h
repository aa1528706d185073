/* SPDX-License-Identifier: MIT */
/* The configuration of an in-process session, and the filter that selects what it asks for. */
#ifndef TRACEPROBE_PERFETTO_CONFIG_H
#define TRACEPROBE_PERFETTO_CONFIG_H

#include <fnmatch.h>

#include <algorithm>
#include <deque>

#include "track.h"

/* clang-format off */
/* A deque, as the program keeps pointers to the items while it adds more. */
#define TRACEPROBE_MESSAGES_(type, field) \
	std::deque<type> field##_; \
	const std::deque<type> &field() const { return field##_; } \
	int field##_size() const { return static_cast<int>(field##_.size()); } \
	type *add_##field() { field##_.emplace_back(); return &field##_.back(); }
#define TRACEPROBE_TEXTS_OF_(field) \
	std::vector<std::string> field##_; \
	const std::vector<std::string> &field() const { return field##_; } \
	void add_##field(const std::string &value) { field##_.push_back(value); } \
	void clear_##field() { field##_.clear(); }

namespace perfetto {
namespace protos {
namespace gen {

struct TrackEventConfig {
	TRACEPROBE_TEXTS_OF_(enabled_categories)
	TRACEPROBE_TEXTS_OF_(enabled_tags)
	TRACEPROBE_TEXTS_OF_(disabled_categories)
	TRACEPROBE_TEXTS_OF_(disabled_tags)
	TRACEPROBE_FIELD_(bool, disable_incremental_timestamps)

	/* Only we read it: each item is its list's number, its text and a NUL. */
	std::string SerializeAsString() const
	{
		std::string raw;

		for (size_t i = 0; i < 4; i++)
			for (const std::string &item : this->*list(i))
				raw += static_cast<char>('0' + i) + item + '\0';
		return raw;
	}

	bool ParseFromString(const std::string &raw)
	{
		for (const char *at = raw.c_str(); at < raw.c_str() + raw.size(); at += strlen(at) + 1) {
			if (*at < '0' || *at > '3')
				return false;
			(this->*list(static_cast<size_t>(*at - '0'))).push_back(at + 1);
		}
		return true;
	}

private:
	using Self = TrackEventConfig;
	static std::vector<std::string> Self::*list(size_t number)
	{
		std::vector<std::string> Self::*const lists[] = { &Self::enabled_categories_, &Self::enabled_tags_,
								  &Self::disabled_categories_, &Self::disabled_tags_ };

		return lists[number];
	}
};

struct InterceptorConfig {
	TRACEPROBE_FIELD_(std::string, name)
};

struct DataSourceConfig {
	TRACEPROBE_FIELD_(std::string, name)
	TRACEPROBE_FIELD_(uint32_t, target_buffer)
	TRACEPROBE_FIELD_(std::string, track_event_config_raw)
	TRACEPROBE_MESSAGE_(InterceptorConfig, interceptor_config)
};

enum TraceConfig_BufferConfig_FillPolicy {
	TraceConfig_BufferConfig_FillPolicy_UNSPECIFIED,
	TraceConfig_BufferConfig_FillPolicy_RING_BUFFER,
	TraceConfig_BufferConfig_FillPolicy_DISCARD,
};

struct TraceConfig_BufferConfig {
	using FillPolicy = TraceConfig_BufferConfig_FillPolicy;
	static constexpr FillPolicy RING_BUFFER = TraceConfig_BufferConfig_FillPolicy_RING_BUFFER;
	static constexpr FillPolicy DISCARD = TraceConfig_BufferConfig_FillPolicy_DISCARD;
	TRACEPROBE_FIELD_(uint32_t, size_kb)
	TRACEPROBE_FIELD_(FillPolicy, fill_policy)
};

struct TraceConfig_DataSource {
	TRACEPROBE_MESSAGE_(DataSourceConfig, config)
};

struct TraceConfig_IncrementalStateConfig {
	TRACEPROBE_FIELD_(uint32_t, clear_period_ms)
};

struct TraceConfig {
	using BufferConfig = TraceConfig_BufferConfig;
	using DataSource = TraceConfig_DataSource;
	TRACEPROBE_MESSAGES_(BufferConfig, buffers)
	TRACEPROBE_MESSAGES_(DataSource, data_sources)
	TRACEPROBE_FIELD_(uint32_t, duration_ms)
	TRACEPROBE_FIELD_(std::string, output_path)
	TRACEPROBE_FIELD_(bool, write_into_file)
	TRACEPROBE_FIELD_(uint32_t, file_write_period_ms)
	TRACEPROBE_FIELD_(uint32_t, flush_period_ms)
	TRACEPROBE_FIELD_(uint32_t, flush_timeout_ms)
	TRACEPROBE_FIELD_(std::string, unique_session_name)
	TRACEPROBE_MESSAGE_(TraceConfig_IncrementalStateConfig, incremental_state_config)
};

} // namespace gen
} // namespace protos

using protos::gen::DataSourceConfig;
using protos::gen::TraceConfig;

} // namespace perfetto
/* clang-format on */

namespace traceprobe_perfetto
{

using perfetto::protos::gen::TrackEventConfig;
using texts = std::vector<std::string>;

inline bool any_matches(const texts &patterns, const texts &names, bool exactly)
{
	for (const std::string &pattern : patterns)
		for (const std::string &name : names)
			if (exactly ? pattern == name : !fnmatch(pattern.c_str(), name.c_str(), 0))
				return true;
	return false;
}

/* The SDK's rule: exact matches before globs, enabled before disabled, and names before tags. */
inline bool is_wanted(const TrackEventConfig &config, const std::string &category, texts tags)
{
	const texts off_tags =
		config.disabled_tags().empty() ? texts{ "slow", "debug" } : config.disabled_tags();

	if (category.rfind("disabled-by-default-", 0) == 0)
		tags.push_back("slow");
	for (const bool exactly : { true, false }) {
		if (any_matches(config.enabled_categories(), { category }, exactly) ||
		    any_matches(config.enabled_tags(), tags, exactly))
			return true;
		if (any_matches(config.disabled_categories(), { category }, exactly) ||
		    any_matches(off_tags, tags, exactly))
			return false;
	}
	return true;
}

/*
 * Each declared category is named or excluded, which outranks any glob. The globs are for the rest.
 * The kernel's events are other data sources to the SDK.
 */
inline std::string filter_for(const TrackEventConfig &config)
{
	declarations &declared = shared<declarations>();
	std::lock_guard<std::mutex> held(declared.lock);
	std::string filter = is_wanted(config, "", {}) ? "-kernel.*,*" : "-kernel.*,-*";

	for (const auto &category : declared.tags)
		filter += (is_wanted(config, category.first, category.second) ? "," : ",-") +
			  category.first;
	for (const std::string &pattern : config.enabled_categories())
		if (!declared.tags.count(pattern))
			filter += "," + pattern;
	for (const std::string &pattern : config.disabled_categories())
		if (!declared.tags.count(pattern) &&
		    !any_matches(config.enabled_categories(), { pattern }, true))
			filter += ",-" + pattern;
	std::replace(filter.begin(), filter.end(), ' ', '?');
	return filter;
}

} // namespace traceprobe_perfetto

#endif
