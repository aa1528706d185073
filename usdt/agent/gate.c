/* SPDX-License-Identifier: MIT */
/*
 * Gets a collector's attention. The quick way is to connect to its socket, which also tells at once
 * if it dies. Where that is forbidden or out of reach, news in the arena waits for its next look.
 * Nothing that comes from the socket is read, so it is harmless if a stranger has taken it.
 */
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "agent.h"

#define LONGEST_WAIT_S 5
#define STEP_NS 100000
#define SPINS_IN_A_STEP 100000

bool agent_pause(unsigned *steps)
{
	struct timespec step = { 0, STEP_NS };

	if (SYSCALL(ppoll, 0, 0, (long)&step) == -EPERM)
		for (volatile unsigned spins = 0; spins < SPINS_IN_A_STEP; spins++)
			continue;
	return ++*steps < LONGEST_WAIT_S * (1000000000 / STEP_NS);
}

/* The sites stay patched, but do nothing more than call us, until a collector restores them. */
void agent_session_abandon(unsigned slot, uint32_t stamp)
{
	if (REPLACE(agent.state.sessions[slot].stamp, stamp, 0))
		agent_modules_lower(slot);
}

bool agent_session_check(unsigned slot)
{
	const uint32_t stamp = LOAD(agent.state.sessions[slot].stamp);
	const struct agent_lease *lease;

	if (!stamp)
		return false;
	lease = &agent.arena->leases[slot];
	if (AGENT_LEASE_IS_HELD(LOAD(lease->owner)) && LOAD(lease->stamp) == stamp)
		return true;
	agent_session_abandon(slot, stamp);
	return false;
}

static bool news_try(struct agent_lease *lease, enum agent_news_kind kind, int pid,
		     const char *path)
{
	for (struct agent_news *news = lease->news; news < lease->news + AGENT_MAX_NEWS; news++) {
		size_t size = 0;

		if (LOAD(news->kind) || !REPLACE(news->kind, 0, AGENT_NEWS_UNFINISHED))
			continue;
		for (; size < sizeof(news->path) - 1 && path[size]; size++)
			news->path[size] = path[size];
		news->path[size] = '\0';
		news->pid = pid;
		news->image = agent.state.image;
		STORE(news->kind, kind);
		ADD(lease->news_posted, 1);
		return true;
	}
	return false;
}

void agent_news_post(unsigned slot, enum agent_news_kind kind, int pid, const char *path)
{
	struct agent_session *session = &agent.state.sessions[slot];

	for (unsigned steps = 0; !news_try(&agent.arena->leases[slot], kind, pid, path);)
		if (session->is_deaf || !agent_session_check(slot) ||
		    (session->is_deaf = !agent_pause(&steps)))
			return;
}

/* 1 once the collector has hung up, 0 if it has not in time, or else a failure. */
static long hello_say(const char *invitation)
{
	const long fd = SYSCALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct timespec left = { LONGEST_WAIT_S, 0 };
	struct pollfd answer = { (int)fd, POLLIN, 0 };
	struct sockaddr_un address;
	struct agent_hello hello;
	long result;

	if (fd < 0)
		return fd;
	address.sun_family = AF_UNIX;
	address.sun_path[0] = '\0';
	bytes_copy(address.sun_path + 1, invitation, AGENT_ADDRESS_SIZE);
	bytes_copy(hello.invitation, invitation, AGENT_INVITATION_SIZE);
	hello.state = (uintptr_t)&agent.state;
	result = SYSCALL(connect, fd, (long)&address,
			 offsetof(struct sockaddr_un, sun_path) + 1 + AGENT_ADDRESS_SIZE);
	if (result == 0)
		result = SYSCALL(sendto, fd, (long)&hello, sizeof(hello), MSG_NOSIGNAL);
	if (result > 0)
		while ((result = SYSCALL(ppoll, (long)&answer, 1, (long)&left)) == -EINTR)
			continue;
	SYSCALL(close, fd);
	return result;
}

void agent_hello(const char *invitation)
{
	if (hello_say(invitation) <= 0)
		ADD(agent.state.late_loads, 1);
}

static bool answer_await(unsigned slot, uint32_t ticket)
{
	const struct agent_session *session = &agent.state.sessions[slot];
	const long result = session->is_deaf ? 0 : hello_say(session->invitation);
	unsigned steps = 0;

	if (result > 0)
		return true;
	agent_news_post(slot, AGENT_NEWS_CALL, agent.state.pid, "");
	while ((int32_t)(LOAD(session->answered) - ticket) < 0 && agent_session_check(slot))
		if (result == 0 || !agent_pause(&steps))
			return false;
	return true;
}

void agent_gate(void)
{
	const uint32_t ticket = ADD(agent.state.ticket, 1);

	if (!*agent.image)
		agent_adopt_child();
	EACH_SLOT(slot)
	if (agent_session_check(slot) && !answer_await(slot, ticket)) {
		agent.state.sessions[slot].is_deaf = 1;
		ADD(agent.state.late_loads, 1);
	}
	for (uint32_t i = 0; i < LOAD(agent.state.module_count); i++)
		agent_pool_share(&agent.modules[i]);
}
