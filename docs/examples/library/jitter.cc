#include "jitter.h"

#include "trace.h"

std::vector<std::string> JitterBuffer::Add(unsigned sequence, std::string payload)
{
	TRACE_EVENT("buffer", "JitterBuffer::Add", "sequence", sequence, "bytes", payload.size());
	std::vector<std::string> ready;

	if (sequence < next || !waiting.emplace(sequence, std::move(payload)).second) {
		TRACE_EVENT_INSTANT("loss", "JitterBuffer::Add::Duplicate", "sequence", sequence);
		return ready;
	}
	if (sequence == next) {
		TRACE_EVENT("buffer", "JitterBuffer::Add::Release");
		for (auto first = waiting.begin(); first != waiting.end() && first->first == next;
		     next++) {
			ready.push_back(std::move(first->second));
			first = waiting.erase(first);
		}
	}
	TRACE_COUNTER("buffer", "JitterBuffer::waiting", waiting.size());
	return ready;
}
