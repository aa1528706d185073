/* SPDX-License-Identifier: MIT */
/*
 * An in-process session is one of libtraceprobe that records its own process. Only a program that
 * starts one has to link that.
 *
 * Unless the program gives a file, the trace goes to parts in a temporary folder. The oldest are
 * removed, as the SDK's ring buffer overwrites its start, and reading takes those that are
 * complete.
 */
#ifndef TRACEPROBE_PERFETTO_RECORDING_H
#define TRACEPROBE_PERFETTO_RECORDING_H

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>

#include <cerrno>

#include <traceprobe/session.h>

#include "config.h"

namespace traceprobe_perfetto
{

/* A call that fails returns the reason, and one that works returns nothing. */
class recording
{
public:
	recording() = default;
	recording(const recording &) = delete;

	~recording()
	{
		traceprobe_session_close(session);
		if (file >= 0)
			close(file);
		if (folder.empty() || owner != getpid())
			return;
		for (const auto &part : parts())
			unlink(part.second.c_str());
		rmdir(folder.c_str());
	}

	std::string set_up(const perfetto::TraceConfig &config, int fd)
	{
		const perfetto::DataSourceConfig *source = nullptr;
		TrackEventConfig events;

		for (const auto &each : config.data_sources())
			if (each.config().name() == "track_event")
				source = &each.config();
			else
				fprintf(stderr,
					"traceprobe: the data source \"%s\" is left out: only track_event is modelled\n",
					each.config().name().c_str());
		if (source && !events.ParseFromString(source->track_event_config_raw()))
			return "track_event_config_raw must come from TrackEventConfig::SerializeAsString";
		filter = source ? filter_for(events) : "-*";
		for (const auto &buffer : config.buffers())
			part_size = std::max(part_size, uint64_t{ buffer.size_kb() } << 10);
		is_console = source && source->interceptor_config().name() == "console";
		if (fd >= 0 && (file = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
			return std::string("cannot use the trace's file: ") + strerror(errno);
		target = is_console ? "-"
			 : fd >= 0  ? "/proc/self/fd/" + std::to_string(file)
				    : config.output_path();
		return {};
	}

	std::string start()
	{
		traceprobe_session_options options = {};
		traceprobe_output_options output = {};
		traceprobe_error error;

		if (target.empty()) {
			const char *temporary = getenv("TMPDIR");
			std::string name =
				std::string(temporary && *temporary ? temporary : "/tmp") +
				"/traceprobe-XXXXXX";

			if (!mkdtemp(&name[0]))
				return "cannot make " + name + ": " + strerror(errno) +
				       ": set TMPDIR, or give Setup a file";
			folder = name;
			target = folder + "/{rotation}";
			output.rotate_size = part_size;
			output.keep = 2;
		}
		options.size = sizeof(options);
		options.filter = filter.c_str();
		output.size = sizeof(output);
		output.target = target.c_str();
		output.format = is_console ? "text" : "perfetto";
		session = traceprobe_session_open(&options, &error);
		if (session && traceprobe_session_add_output(session, &output, &error) == 0 &&
		    traceprobe_session_start(session, &error) == 0)
			return {};
		traceprobe_session_close(session);
		session = nullptr;
		return error.message;
	}

	bool is_running() const
	{
		return session != nullptr;
	}

	std::string stop()
	{
		pollfd ready = { traceprobe_session_fd(session), POLLIN, 0 };

		traceprobe_session_stop(session);
		while (traceprobe_session_dispatch(session) > 0)
			poll(&ready, 1, -1);
		const traceprobe_output_status last = status();
		const std::string failure = last.error ? last.error->message : "";

		if (last.lost)
			fprintf(stderr, "traceprobe: %llu events were lost\n",
				static_cast<unsigned long long>(last.lost));
		traceprobe_session_close(session);
		session = nullptr;
		return failure;
	}

	/* Perfetto's traces may be joined end to end. */
	std::vector<char> read()
	{
		std::vector<char> trace;
		traceprobe_error error;

		if (folder.empty() || (session && traceprobe_session_rotate(session, &error) < 0))
			return trace;
		const std::string unfinished = session ? status().path : "";

		for (const auto &part : parts())
			if (part.second != unfinished)
				take(part.second, trace);
		return trace;
	}

private:
	traceprobe_session *session = nullptr;
	std::string filter = "-*", target, folder;
	uint64_t part_size = 64 << 20;
	int file = -1;
	pid_t owner = getpid();
	bool is_console = false;

	traceprobe_output_status status()
	{
		traceprobe_output_status output = {};

		output.size = sizeof(output);
		traceprobe_session_get_output_status(session, 0, &output);
		return output;
	}

	std::map<long, std::string> parts() const
	{
		std::map<long, std::string> found;
		DIR *listing = opendir(folder.c_str());

		while (const dirent *entry = listing ? readdir(listing) : nullptr)
			if (entry->d_name[0] != '.')
				found[strtol(entry->d_name, nullptr, 10)] =
					folder + "/" + entry->d_name;
		if (listing)
			closedir(listing);
		return found;
	}

	static void take(const std::string &path, std::vector<char> &trace)
	{
		FILE *part = fopen(path.c_str(), "rbe");
		char block[4096];

		while (const size_t size = part ? fread(block, 1, sizeof(block), part) : 0)
			trace.insert(trace.end(), block, block + size);
		if (part)
			fclose(part);
		unlink(path.c_str());
	}
};

} // namespace traceprobe_perfetto

#endif
