/* What the pages take for granted of their reader: a shell, a checkout, a server to trace. */
#pragma once

#include "consumer.h"

/* Gives the test a network of its own, and puts bin/ on its PATH. */
void user_begin(void);
/* For a page that tells its reader to be root. */
void user_become_root(void);
/* Copies the source tree, with nothing built, to that folder. */
void user_check_out(const char *folder);

/* Builds ./server from tests/fixtures/service.c, whose commands come on stdin. */
const char *server_build(void);
/* What the two below have a server do: three quick requests, and one of 60 ms. */
#define REQUESTS 4

/* Runs a command that launches ./server, to its end. */
struct process *record_launched(const char *command);
/* Runs a command that attaches to `pid`, which stands for a new server, until that exits. */
struct process *record_running(const char *command, const char *pid);
/* The same for any puppet, which is asked `request` while it is recorded. */
struct process *record_puppet(const char *command, struct process *puppet, const char *request);

/* Loads the trace that the recorder's closing line names. */
struct trace *trace_written(struct process *recorder);
