/* SPDX-License-Identifier: MIT */
/* perfetto::Tracing, its sessions, and the TrackEvent class of each namespace with categories. */
#ifndef TRACEPROBE_PERFETTO_SESSION_H
#define TRACEPROBE_PERFETTO_SESSION_H

#include <condition_variable>
#include <functional>

#include "arguments.h"
#include "config.h"
#include "observer.h"

#if __has_include(<traceprobe/session.h>)
#include "recording.h"
#endif

namespace traceprobe_perfetto
{

/* Categories are declared before main, and a session fetches what is in the batches by itself. */
struct track_event {
	using TrackDescriptor = perfetto::protos::gen::TrackDescriptor;

	/* clang-format off */
	static bool Register() { return true; }
	static void Flush() {}
	TRACEPROBE_PER_FILE_ static bool IsEnabled() { return is_any_on(); }
	static uint64_t GetTraceTimeNs() { return clock_read(CLOCK_MONOTONIC); }
	static constexpr auto GetTraceClockId() { return perfetto::protos::pbzero::BUILTIN_CLOCK_MONOTONIC; }
	static void EraseTrackDescriptor(const perfetto::Track &track) { track_name_set(track.uuid, {}); }
	/* clang-format on */

	static void SetTrackDescriptor(const perfetto::Track &track,
				       const TrackDescriptor &descriptor)
	{
		const std::string &thread = descriptor.thread().thread_name();
		const std::string &process = descriptor.process().process_name();

		track_name_set(track.uuid, !thread.empty()    ? thread
					   : !process.empty() ? process
							      : descriptor.name());
	}

	template <class Fill,
		  class = decltype(std::declval<Fill &>()(std::declval<TrackDescriptor *>()))>
	static void SetTrackDescriptor(const perfetto::Track &track, Fill fill)
	{
		TrackDescriptor descriptor = track.Serialize();

		fill(&descriptor);
		SetTrackDescriptor(track, descriptor);
	}

	TRACEPROBE_PER_FILE_ static bool
	AddSessionObserver(perfetto::TrackEventSessionObserver *observer)
	{
		shared<observers>().add(observer);
		return true;
	}

	static void RemoveSessionObserver(perfetto::TrackEventSessionObserver *observer)
	{
		shared<observers>().remove(observer);
	}

	template <class Function> static void Trace(Function)
	{
		static_assert(sizeof(Function) == 0,
			      "traceprobe does not model TrackEvent::Trace and its "
			      "trace packets: use the TRACE_EVENT macros");
	}
};

} // namespace traceprobe_perfetto

namespace perfetto
{

enum BackendType : uint32_t {
	kUnspecifiedBackend = 0,
	kInProcessBackend = 1,
	kSystemBackend = 2,
};

/* None of it matters: `traceprobe record` stands in for the system's backend, and always may. */
struct TracingInitArgs {
	uint32_t backends = 0;
	uint32_t shmem_size_hint_kb = 0, shmem_page_size_hint_kb = 0,
		 shmem_batch_commits_duration_ms = 0;
	bool enable_system_consumer = true, supports_multiple_data_source_instances = true;
	bool use_monotonic_clock = false, use_monotonic_raw_clock = false;
};

struct TracingError {
	enum ErrorCode : uint32_t {
		kDisconnected = 1,
		kTracingFailed = 2,
	};
	ErrorCode code;
	std::string message;
};

struct ConsoleInterceptor {
	static void Register()
	{
	}
};

#ifdef TRACEPROBE_PERFETTO_RECORDING_H

/* The calls that the SDK makes asynchronous are done when they return. */
class TracingSession
{
public:
	struct ReadTraceCallbackArgs {
		const char *data;
		size_t size;
		bool has_more;
	};

	~TracingSession()
	{
		on_stop = nullptr;
		StopBlocking();
		if (timer.joinable())
			timer.get_id() == std::this_thread::get_id() ? timer.detach()
								     : timer.join();
	}

	void Setup(const TraceConfig &config, int fd = -1)
	{
		duration_ms = config.duration_ms();
		is_set_up = succeeds(recording.set_up(config, fd));
	}

	void StartBlocking()
	{
		if (!is_set_up || !succeeds(recording.start()))
			return;
		is_set_up = false;
		traceprobe_perfetto::shared<traceprobe_perfetto::observers>().tell(true);
		if (duration_ms)
			timer = std::thread([this] { stop_in_time(); });
		if (on_start)
			on_start();
	}

	void StopBlocking()
	{
		auto &observers = traceprobe_perfetto::shared<traceprobe_perfetto::observers>();
		std::unique_lock<std::recursive_mutex> telling(observers.lock);
		std::unique_lock<std::mutex> held(lock);

		if (!recording.is_running())
			return;
		observers.tell(false);
		const std::string failure = recording.stop();

		held.unlock();
		telling.unlock();
		stopped.notify_all();
		succeeds(failure);
		if (on_stop)
			on_stop();
	}

	std::vector<char> ReadTraceBlocking()
	{
		std::lock_guard<std::mutex> held(lock);

		return recording.read();
	}

	void ReadTrace(const std::function<void(ReadTraceCallbackArgs)> &take)
	{
		const std::vector<char> trace = ReadTraceBlocking();

		take({ trace.data(), trace.size(), false });
	}

	/* clang-format off */
	void Start() { StartBlocking(); }
	void Stop() { StopBlocking(); }
	bool FlushBlocking(uint32_t = 0) { return true; }
	void Flush(const std::function<void(bool)> &done, uint32_t = 0) { done(true); }
	void SetOnStartCallback(std::function<void()> call) { on_start = std::move(call); }
	void SetOnStopCallback(std::function<void()> call) { on_stop = std::move(call); }
	void SetOnErrorCallback(std::function<void(TracingError)> call) { on_error = std::move(call); }
	/* clang-format on */

private:
	traceprobe_perfetto::recording recording;
	std::function<void()> on_start, on_stop;
	std::function<void(TracingError)> on_error;
	std::mutex lock; /* of `recording` once it runs; taken after the observers' */
	std::condition_variable stopped;
	std::thread timer;
	uint32_t duration_ms = 0;
	bool is_set_up = false;

	bool succeeds(const std::string &failure)
	{
		if (!failure.empty() && on_error)
			on_error({ TracingError::kTracingFailed, failure });
		else if (!failure.empty())
			fprintf(stderr, "traceprobe: %s\n", failure.c_str());
		return failure.empty();
	}

	void stop_in_time()
	{
		std::unique_lock<std::mutex> held(lock);

		stopped.wait_for(held, std::chrono::milliseconds(duration_ms),
				 [this] { return !recording.is_running(); });
		held.unlock();
		StopBlocking();
	}
};

#else
class TracingSession;
#endif

struct Tracing {
	static void Initialize(const TracingInitArgs &)
	{
		is_initialized() = true;
	}

	static bool IsInitialized()
	{
		return is_initialized();
	}

	static void Shutdown()
	{
		is_initialized() = false;
	}

	template <class Session = TracingSession>
	static std::unique_ptr<Session> NewTrace(BackendType = kUnspecifiedBackend)
	{
#ifndef TRACEPROBE_PERFETTO_RECORDING_H
		static_assert(sizeof(Session *) == 0,
			      "an in-process session needs libtraceprobe: add the "
			      "flags of `pkg-config --cflags --libs libtraceprobe`");
#endif
		return std::unique_ptr<Session>(new Session);
	}

private:
	static std::atomic<bool> &is_initialized()
	{
		static std::atomic<bool> flag;

		return flag;
	}
};

} // namespace perfetto

#endif
