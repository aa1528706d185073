/* The bytes of one input, which may be a pipe, with gzip undone and text turned into UTF-8. */
#pragma once

#include "read/job.h"

struct input;

/* "-" is standard input. An empty input is refused. */
struct input *input_open(const char *path, const struct job *job);
void input_close(struct input *input);

/* What messages call the input at `path`. */
const char *input_name(const char *path);
/* Fills in the error from errno, and returns its negative. */
int input_cannot_open(const char *path, struct traceprobe_error *error);

bool input_is_capture(const struct input *input);

/* A descriptor that stands just after a capture's magic, or a negative errno. The input owns it. */
int input_capture_fd(struct input *input);

/* The next piece of text, valid until the next call. Returns its size, 0, or a negative errno. */
long input_read_text(struct input *input, const char **text);

/* Whether a gzip stream stopped before its trailer. */
bool input_is_cut(const struct input *input);

/* Tells the caller how far the reading has got. Fails if the caller wants to stop. */
int input_progress(const struct input *input);
