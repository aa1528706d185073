/* SPDX-License-Identifier: MIT */
/* Tells a program when it begins or ceases to be recorded. */
#ifndef TRACEPROBE_PERFETTO_OBSERVER_H
#define TRACEPROBE_PERFETTO_OBSERVER_H

#include <chrono>
#include <set>
#include <thread>

#include "category.h"

namespace perfetto
{

/* clang-format off */
struct DataSourceBase {
	struct SetupArgs {};
	struct StartArgs {};
	struct StopArgs {};
};

class TrackEventSessionObserver {
public:
	virtual ~TrackEventSessionObserver() = default;
	virtual void OnSetup(const DataSourceBase::SetupArgs &) {}
	virtual void OnStart(const DataSourceBase::StartArgs &) {}
	virtual void OnStop(const DataSourceBase::StopArgs &) {}
};
/* clang-format on */

} // namespace perfetto

namespace traceprobe_perfetto
{

/* A session of another process only raises semaphores, so a thread looks at those now and then. */
class observers
{
public:
	TRACEPROBE_PER_FILE_ void add(perfetto::TrackEventSessionObserver *observer)
	{
		std::lock_guard<std::recursive_mutex> held(lock);

		watching[observer] = false;
		if (has_thread)
			return;
		has_thread = true;
		std::thread([this] {
			do
				std::this_thread::sleep_for(std::chrono::milliseconds(50));
			while (keep_watching());
		}).detach();
	}

	void remove(perfetto::TrackEventSessionObserver *observer)
	{
		std::lock_guard<std::recursive_mutex> held(lock);

		watching.erase(observer);
	}

	/* A callback may add and remove observers. */
	void tell(bool is_recorded)
	{
		std::lock_guard<std::recursive_mutex> held(lock);

		for (const auto &each : decltype(watching)(watching)) {
			if (!watching.count(each.first) || watching[each.first] == is_recorded)
				continue;
			watching[each.first] = is_recorded;
			if (is_recorded) {
				each.first->OnSetup({});
				each.first->OnStart({});
			} else {
				each.first->OnStop({});
			}
		}
	}

	/* Held while an in-process session stops: its observers hear of that first, and only once.
	 */
	std::recursive_mutex lock;

private:
	std::map<perfetto::TrackEventSessionObserver *, bool>
		watching; /* what each was last told */
	bool has_thread = false;

	TRACEPROBE_PER_FILE_ bool keep_watching()
	{
		std::lock_guard<std::recursive_mutex> held(lock);

		tell(is_any_on());
		return has_thread = !watching.empty();
	}
};

} // namespace traceprobe_perfetto

#endif
