/* SPDX-License-Identifier: MIT */
/* Tracks, and the names that descriptors give to them. */
#ifndef TRACEPROBE_PERFETTO_TRACK_H
#define TRACEPROBE_PERFETTO_TRACK_H

#include <unistd.h>

#include "value.h"

/* A message's field, with the accessors that the SDK generates for one. */
/* clang-format off */
#define TRACEPROBE_FIELD_(type, field) \
	type field##_ = {}; \
	const type &field() const { return field##_; } \
	void set_##field(const type &value) { field##_ = value; }
#define TRACEPROBE_MESSAGE_(type, field) \
	type field##_; \
	const type &field() const { return field##_; } \
	type *mutable_##field() { return &field##_; } \
	type *set_##field() { return &field##_; }

namespace perfetto {
namespace protos {
namespace gen {

struct ProcessDescriptor {
	TRACEPROBE_FIELD_(int32_t, pid)
	TRACEPROBE_FIELD_(std::string, process_name)
};

struct ThreadDescriptor {
	TRACEPROBE_FIELD_(int32_t, pid)
	TRACEPROBE_FIELD_(int32_t, tid)
	TRACEPROBE_FIELD_(std::string, thread_name)
};

struct CounterDescriptor {
	enum Unit { UNIT_UNSPECIFIED, UNIT_TIME_NS, UNIT_COUNT, UNIT_SIZE_BYTES };
	TRACEPROBE_FIELD_(Unit, unit)
	TRACEPROBE_FIELD_(std::string, unit_name)
};

struct TrackDescriptor {
	TRACEPROBE_FIELD_(uint64_t, uuid)
	TRACEPROBE_FIELD_(uint64_t, parent_uuid)
	TRACEPROBE_FIELD_(std::string, name)
	TRACEPROBE_FIELD_(std::string, description)
	TRACEPROBE_MESSAGE_(ProcessDescriptor, process)
	TRACEPROBE_MESSAGE_(ThreadDescriptor, thread)
	TRACEPROBE_MESSAGE_(CounterDescriptor, counter)
	void set_static_name(const std::string &value) { name_ = value; }
};

} // namespace gen

namespace pbzero {
using gen::CounterDescriptor;
using gen::TrackDescriptor;
using DebugAnnotation = traceprobe_perfetto::annotation;
} // namespace pbzero
} // namespace protos

namespace base {
using PlatformProcessId = pid_t;
using PlatformThreadId = pid_t;

inline PlatformThreadId GetThreadId()
{
#ifdef TRACEPROBE_SUPPORTED_
	return traceprobe_thread_id_(traceprobe_libc_pthread_self());
#else
	return 0;
#endif
}
} // namespace base

/* Begins and ends pair within a process, so its own uuid need not differ from another's. */
struct Track {
	static constexpr uint64_t process_uuid = 0x9e3779b97f4a7c15U;

	uint64_t uuid, parent_uuid;

	constexpr Track() : uuid(0), parent_uuid(0) {}
	constexpr explicit Track(uint64_t id) : uuid(id ^ process_uuid), parent_uuid(process_uuid) {}
	constexpr Track(uint64_t id, Track parent) : uuid(id ^ parent.uuid), parent_uuid(parent.uuid) {}
	constexpr explicit operator bool() const { return uuid != 0; }

	static constexpr Track Global(uint64_t id) { return Track(id, Track()); }
	static Track FromPointer(const void *pointer, Track parent = Track(0))
	{
		return Track(reinterpret_cast<uintptr_t>(pointer), parent);
	}
	static inline Track ThreadScoped(const void *pointer, Track parent = Track());

	protos::gen::TrackDescriptor Serialize() const
	{
		protos::gen::TrackDescriptor descriptor;

		descriptor.set_uuid(uuid);
		descriptor.set_parent_uuid(parent_uuid);
		return descriptor;
	}
};

struct ProcessTrack : Track {
	base::PlatformProcessId pid;

	static ProcessTrack Current() { return ProcessTrack(); }

private:
	ProcessTrack() : Track(process_uuid, Track()), pid(getpid()) {}
};

struct ThreadTrack : Track {
	/* Its id is this, a hash that keeps different threads' child tracks apart, and the tid. */
	static constexpr uint64_t mark = 0x7468ULL << 48;

	base::PlatformThreadId tid;

	static ThreadTrack Current() { return ThreadTrack(base::GetThreadId()); }
	static ThreadTrack ForThread(base::PlatformThreadId id) { return ThreadTrack(id); }

private:
	explicit ThreadTrack(base::PlatformThreadId id)
		: Track(mark | traceprobe_id_in_("", static_cast<uint64_t>(id)) >> 38 << 22 |
			static_cast<uint64_t>(id)), tid(id) {}
};

inline Track Track::ThreadScoped(const void *pointer, Track parent)
{
	return Track(traceprobe_id_in_("", reinterpret_cast<uintptr_t>(pointer)) ^ parent.uuid,
		     ThreadTrack::Current());
}

struct NamedTrack : Track {
	std::string name;

	explicit NamedTrack(traceprobe_perfetto::text text, uint64_t id = 0, Track parent = Track(0))
		: Track(traceprobe_id_in_(text.copy().c_str(), id), parent), name(text.copy()) {}

	static NamedTrack Global(traceprobe_perfetto::text text, uint64_t id = 0)
	{
		return NamedTrack(text, id, Track());
	}
	static NamedTrack FromPointer(traceprobe_perfetto::text text, const void *pointer, Track parent = Track(0))
	{
		return NamedTrack(text, reinterpret_cast<uintptr_t>(pointer), parent);
	}
	static NamedTrack ThreadScoped(traceprobe_perfetto::text text, uint64_t id = 0, Track parent = Track())
	{
		return NamedTrack(text, id ^ parent.uuid, ThreadTrack::Current());
	}
	NamedTrack disable_sibling_merge() const { return *this; }
};

/* Its name must outlive it, as with the SDK. A unit is taken, and not recorded. */
struct CounterTrack : Track {
	using Unit = protos::gen::CounterDescriptor::Unit;

	const char *name;
	size_t name_size;
	uint64_t id = 0;
	int64_t multiplier = 1;
	bool is_incremental = false;

	constexpr CounterTrack(const char *text, Track parent = Track(0))
		: CounterTrack(text, size_of(text), 0, parent) {}
	template <class Text, class = decltype(Text::value)>
	CounterTrack(const Text &text, Track parent = Track(0))
		: CounterTrack(text.value, traceprobe_perfetto::text(text).size, 0, parent) {}
	template <class Text> constexpr CounterTrack(const Text &text, const char *, Track parent = Track(0))
		: CounterTrack(text, parent) {}
	template <class Text> constexpr CounterTrack(const Text &text, Unit, Track parent = Track(0))
		: CounterTrack(text, parent) {}
	template <class Text, class Id, traceprobe_detail::if_true<std::is_integral<Id>::value> = 0>
	constexpr CounterTrack(const Text &text, Id number, Track parent = Track(0))
		: CounterTrack(CounterTrack(text).name, CounterTrack(text).name_size,
			       static_cast<uint64_t>(number), parent) {}

	template <class... Parts> static constexpr CounterTrack Global(const Parts &...parts)
	{
		return CounterTrack(parts..., Track());
	}
	template <class Any> constexpr CounterTrack set_unit(Any) const { return *this; }
	constexpr CounterTrack set_unit_name(const char *) const { return *this; }
	constexpr CounterTrack set_category(const char *) const { return *this; }
	constexpr CounterTrack set_multiplier(int64_t factor) const { return set_unit_multiplier(factor); }
	constexpr CounterTrack set_unit_multiplier(int64_t factor) const
	{
		CounterTrack copy = *this;

		copy.multiplier = factor;
		return copy;
	}
	constexpr CounterTrack set_is_incremental(bool on = true) const
	{
		CounterTrack copy = *this;

		copy.is_incremental = on;
		return copy;
	}

private:
	static constexpr size_t size_of(const char *text) { return __builtin_strlen(text); }
	constexpr CounterTrack(const char *text, size_t size, uint64_t number, Track parent)
		: Track(traceprobe_perfetto::hash_of(text, size) ^ number, parent), name(text), name_size(size),
		  id(number) {}
};

} // namespace perfetto
/* clang-format on */

namespace traceprobe_perfetto
{

struct descriptors {
	std::mutex lock;
	std::map<uint64_t, std::string> names;
	std::map<uint64_t, double> totals;   /* of incremental counters */
	std::atomic<unsigned> revision{ 0 }; /* 0 while there has been no name */
};

/* An empty name removes the track's. */
inline void track_name_set(uint64_t uuid, const std::string &name)
{
	descriptors &all = shared<descriptors>();
	std::lock_guard<std::mutex> held(all.lock);

	if (name.empty())
		all.names.erase(uuid);
	else
		all.names[uuid] = name;
	all.revision++;
}

/* Empty if no descriptor has named it. */
inline std::string track_name_given(uint64_t uuid)
{
	descriptors &all = shared<descriptors>();

	if (!all.revision.load(std::memory_order_relaxed))
		return {};
	std::lock_guard<std::mutex> held(all.lock);
	const auto found = all.names.find(uuid);

	return found == all.names.end() ? std::string() : found->second;
}

inline std::string track_name(const perfetto::Track &track, const std::string &own)
{
	const std::string given = track_name_given(track.uuid);
	const uint64_t id = track.uuid ^ track.parent_uuid;

	if (!given.empty() || !own.empty())
		return given.empty() ? own : given;
	if (track.uuid == perfetto::Track::process_uuid)
		return "process";
	if (id >> 48 == perfetto::ThreadTrack::mark >> 48)
		return "thread " + std::to_string(id & 0x3fffff);
	return "track " + std::to_string(id);
}

/* What descriptors call the calling thread and its process. Each thread keeps a copy. */
struct own_names {
	unsigned revision;
	int tid;
	char thread[64], process[64];

	static const own_names *get()
	{
		const unsigned latest =
			shared<descriptors>().revision.load(std::memory_order_relaxed);

		if (!latest)
			return nullptr;
		static thread_local own_names names;
		const perfetto::ThreadTrack self = perfetto::ThreadTrack::Current();

		if (names.revision != latest || names.tid != self.tid) {
			names = { latest, self.tid, "", "" };
			track_name_given(self.uuid).copy(names.thread, sizeof(names.thread) - 1);
			track_name_given(self.parent_uuid)
				.copy(names.process, sizeof(names.process) - 1);
		}
		return &names;
	}
};

} // namespace traceprobe_perfetto

#endif
