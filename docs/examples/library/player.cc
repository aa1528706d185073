/* A host of the library, with probes of its own. */
#include <cstdio>
#include <traceprobe.h>

#include "jitter.h"

int main()
{
	JitterBuffer buffer;

	for (unsigned sequence : { 0U, 2U, 2U, 1U }) {
		TP_SCOPE("player", "Player::Receive", "sequence", sequence);
		for (const std::string &frame :
		     buffer.Add(sequence, "frame " + std::to_string(sequence)))
			std::puts(frame.c_str());
	}
}
