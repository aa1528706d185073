/* An example library: puts packets that arrive out of order back in order. */
#ifndef JITTER_H
#define JITTER_H

#include <map>
#include <string>
#include <vector>

class JitterBuffer
{
public:
	/* Takes a packet, and returns those that are now in order. */
	std::vector<std::string> Add(unsigned sequence, std::string payload);

private:
	std::map<unsigned, std::string> waiting;
	unsigned next = 0;
};

#endif
