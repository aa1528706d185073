/* SPDX-License-Identifier: MIT */
/* What may follow an event's name, and the functions that the macros call. */
#ifndef TRACEPROBE_PERFETTO_ARGUMENTS_H
#define TRACEPROBE_PERFETTO_ARGUMENTS_H

#include <ctime>

#include "event.h"

namespace traceprobe_perfetto
{

template <class Given>
using written = decltype(write_any(rank<1>(), TracedValue(nullptr), std::declval<Given &>()));

/* A plain value goes straight into the event, and any other by way of a tree. */
template <class Given> void annotate(std::true_type, event &to, text key, Given &value)
{
	decltype(traceprobe_detail::slot_for(value)) slot{};

	slot.set(value);
	to.add(key, scalar_of(slot.type, static_cast<uint64_t>(slot.word)));
}

template <class Given> void annotate(std::false_type, event &to, text key, Given &value)
{
	annotation *tree = to.add_debug_annotations();

	tree->set_name(key);
	write_any(rank<1>(), TracedValue(tree), value);
}

} // namespace traceprobe_perfetto

namespace perfetto
{
namespace protos
{
namespace pbzero
{

using TrackEvent = traceprobe_perfetto::event;

enum BuiltinClock {
	BUILTIN_CLOCK_REALTIME = 1,
	BUILTIN_CLOCK_REALTIME_COARSE,
	BUILTIN_CLOCK_MONOTONIC,
	BUILTIN_CLOCK_MONOTONIC_COARSE,
	BUILTIN_CLOCK_MONOTONIC_RAW,
	BUILTIN_CLOCK_BOOTTIME,
};

} // namespace pbzero
} // namespace protos

struct TraceTimestamp {
	uint32_t clock_id;
	uint64_t value;
};

template <class Given> struct TraceTimestampTraits;

class EventContext
{
public:
	explicit EventContext(traceprobe_perfetto::event &target) : to(&target)
	{
	}

	template <class Message = protos::pbzero::TrackEvent> Message *event() const
	{
		static_assert(
			std::is_same<Message, protos::pbzero::TrackEvent>::value,
			"traceprobe does not model typed protobuf fields: use debug annotations");
		return to;
	}

	template <class Given> void AddDebugAnnotation(traceprobe_perfetto::text key, Given &&value)
	{
		traceprobe_perfetto::annotate(traceprobe_perfetto::written<Given>(), *to, key,
					      value);
	}

	bool ShouldFilterDebugAnnotations() const
	{
		return false;
	}

private:
	traceprobe_perfetto::event *to;
};

template <bool Ends> struct BasicFlow {
	uint64_t id;

	static BasicFlow Global(uint64_t number)
	{
		return { number };
	}
	static BasicFlow ProcessScoped(uint64_t number)
	{
		return { number ^ traceprobe_id_in_("", static_cast<uint64_t>(getpid())) };
	}
	static BasicFlow FromPointer(const void *pointer)
	{
		return ProcessScoped(reinterpret_cast<uintptr_t>(pointer));
	}
	void operator()(EventContext context) const
	{
		Ends ? context.event()->add_terminating_flow_ids(id)
		     : context.event()->add_flow_ids(id);
	}
};
using Flow = BasicFlow<false>;
using TerminatingFlow = BasicFlow<true>;

} // namespace perfetto

namespace traceprobe_perfetto
{

inline uint64_t clock_read(clockid_t clock)
{
	timespec now;

	clock_gettime(clock, &now);
	return static_cast<uint64_t>(now.tv_sec) * 1000000000 + static_cast<uint64_t>(now.tv_nsec);
}

/* A time on another of the kernel's clocks is moved by how far that one is from ours now. */
inline uint64_t time_of(rank<1>, perfetto::TraceTimestamp time)
{
	using namespace perfetto::protos::pbzero;

	switch (time.clock_id) {
	case BUILTIN_CLOCK_REALTIME:
	case BUILTIN_CLOCK_REALTIME_COARSE:
		return time.value - clock_read(CLOCK_REALTIME) + clock_read(CLOCK_MONOTONIC);
	case BUILTIN_CLOCK_MONOTONIC_RAW:
		return time.value - clock_read(CLOCK_MONOTONIC_RAW) + clock_read(CLOCK_MONOTONIC);
	case BUILTIN_CLOCK_BOOTTIME:
		return time.value - clock_read(CLOCK_BOOTTIME) + clock_read(CLOCK_MONOTONIC);
	default:
		return time.value;
	}
}

template <class Given, if_true<std::is_integral<Given>::value> = 0>
uint64_t time_of(rank<1>, Given ns)
{
	return static_cast<uint64_t>(ns);
}

template <class Given>
auto time_of(rank<0>, const Given &time)
	-> decltype(perfetto::TraceTimestampTraits<Given>::ConvertTimestampToTraceTimeNs(time)
			    .value)
{
	return time_of(rank<1>(),
		       perfetto::TraceTimestampTraits<Given>::ConvertTimestampToTraceTimeNs(time));
}

/* Takes one of the things that come by themselves, and not as a key and a value. */
inline void take_one(rank<2>, event &to, const perfetto::NamedTrack &track)
{
	to.add_track(track, track.name);
}

inline void take_one(rank<2>, event &to, const perfetto::Track &track)
{
	to.add_track(track, {});
}

template <class Given>
auto take_one(rank<1>, event &to, Given &time) -> decltype(void(time_of(rank<1>(), time)))
{
	to.add_time(time_of(rank<1>(), time));
}

/* A lambda may be mutable. */
template <class Given>
auto take_one(rank<1>, event &to, const Given &function)
	-> decltype(void(std::declval<Given &>()(std::declval<perfetto::EventContext &>())))
{
	perfetto::EventContext context(to);

	const_cast<Given &>(function)(context);
}

template <class Given> void take_one(rank<0>, event &, Given &)
{
	static_assert(
		sizeof(Given) == 0,
		"after its name, traceprobe takes an event's track, timestamp, keys with values, flows "
		"and lambdas: it does not model typed protobuf fields");
}

inline void take(rank<1>, event &)
{
}

template <class Key, class Given, class... Rest,
	  if_true<std::is_convertible<Key &, text>::value> = 0>
void take(rank<1>, event &to, Key &key, Given &value, Rest &...rest)
{
	annotate(written<Given>(), to, key, value);
	take(rank<1>(), to, rest...);
}

template <class First, class... Rest> void take(rank<0>, event &to, First &first, Rest &...rest)
{
	take_one(rank<2>(), to, first);
	take(rank<1>(), to, rest...);
}

/* By const reference, to which a bit-field or a member of a packed struct can bind. */
template <class... Arguments>
TRACEPROBE_PER_FILE_ __attribute__((noinline)) void emit(int index, unsigned char kind, text name,
							 const Arguments &...arguments)
{
	event made(kind, name);

	take(rank<1>(), made, arguments...);
	made.commit(index);
}

/* Its address is the id that pairs its end with its begin. */
struct scope {
	int index; /* or -1 if the category was off */
	uint64_t track = 0;

	TRACEPROBE_INLINE_ explicit scope(int its_index) : index(its_index)
	{
	}
	scope(const scope &) = delete;

	template <class... Arguments>
	TRACEPROBE_PER_FILE_ __attribute__((noinline)) scope *begin(text name,
								    const Arguments &...arguments)
	{
		event made(TRACEPROBE_KIND_SCOPE, name);

		made.flags = TRACEPROBE_INLINE_SCOPE_ID;
		made.id = reinterpret_cast<uintptr_t>(this);
		take(rank<1>(), made, arguments...);
		track = made.track;
		made.commit(index);
		return this;
	}

	TRACEPROBE_PER_FILE_ __attribute__((noinline)) void end() const
	{
		event made(track ? TRACEPROBE_KIND_END : TRACEPROBE_KIND_SCOPE_END, "");

		made.flags = track ? 0 : TRACEPROBE_INLINE_SCOPE_ID;
		made.id = reinterpret_cast<uintptr_t>(this);
		made.add_track(perfetto::Track::Global(track), {});
		made.commit(index);
	}

	TRACEPROBE_INLINE_ ~scope()
	{
		if (__builtin_expect(index >= 0, 0) && is_on(index))
			end();
	}
};

/* The running total, for a counter whose values are steps. */
inline double total_after(uint64_t uuid, double step)
{
	descriptors &all = shared<descriptors>();
	std::lock_guard<std::mutex> held(all.lock);

	return all.totals[uuid] += step;
}

/* A counter is known by its name, so that has its id, and its parent if it is not the process. */
inline std::string counter_name(const perfetto::CounterTrack &track)
{
	std::string name = track_name(track, std::string(track.name, track.name_size));
	traceprobe_label_ id = { 0, "" };

	if (track.id)
		traceprobe_label_add_id_(&id, track.id);
	name.append(id.text, id.size);
	if (!track.parent_uuid || track.parent_uuid == perfetto::Track::process_uuid)
		return name;
	return name + " (" +
	       track_name(perfetto::Track(track.parent_uuid ^ perfetto::Track::process_uuid), {}) +
	       ")";
}

template <class Number, class... Time>
TRACEPROBE_PER_FILE_ void count_at(int index, const perfetto::CounterTrack &track,
				   const Number &value, const Time &...time)
{
	using wide = typename std::conditional<std::is_floating_point<Number>::value, double,
					       int64_t>::type;
	wide scaled = static_cast<wide>(value) * static_cast<wide>(track.multiplier);

	if (track.is_incremental)
		scaled = static_cast<wide>(total_after(track.uuid, static_cast<double>(scaled)));
	emit(index, TRACEPROBE_KIND_COUNTER, counter_name(track), time..., "value", scaled);
}

template <class Number>
TRACEPROBE_INLINE_ void count(int index, const perfetto::CounterTrack &track, const Number &value)
{
	count_at(index, track, value);
}

template <class Time, class Number>
TRACEPROBE_INLINE_ void count(int index, const perfetto::CounterTrack &track, const Time &time,
			      const Number &value)
{
	count_at(index, track, value, time);
}

} // namespace traceprobe_perfetto

#endif
