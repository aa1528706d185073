/* SPDX-License-Identifier: MIT */
/* Parts of the SDK that we do not model. Using one is an error that says so. */
#ifndef TRACEPROBE_PERFETTO_REFUSED_H
#define TRACEPROBE_PERFETTO_REFUSED_H

#define TRACEPROBE_NO_DATA_SOURCES_ \
	"traceprobe does not model custom data sources: use track events"

namespace perfetto
{

template <class Derived, class...> class DataSource
{
	static_assert(sizeof(Derived *) == 0, TRACEPROBE_NO_DATA_SOURCES_);
};

template <class Derived> class Interceptor
{
	static_assert(
		sizeof(Derived *) == 0,
		"traceprobe does not model custom interceptors: use traceprobe_session_listen");
};

template <class Derived, size_t, class...> struct TrackEventInternedDataIndex {
	static_assert(sizeof(Derived *) == 0,
		      "traceprobe does not model interned data: pass the value as an argument");
};

template <class Message> class TracedProto
{
	static_assert(sizeof(Message *) == 0,
		      "traceprobe does not model typed protobuf fields: use perfetto::TracedValue");
};

} // namespace perfetto

#define PERFETTO_DECLARE_DATA_SOURCE_STATIC_MEMBERS(...) \
	static_assert(false, TRACEPROBE_NO_DATA_SOURCES_)
#define PERFETTO_DEFINE_DATA_SOURCE_STATIC_MEMBERS(...) \
	static_assert(false, TRACEPROBE_NO_DATA_SOURCES_)

#endif
