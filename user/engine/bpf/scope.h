/*
 * Which processes an attachment is in, and for how long.
 *
 * A process gets probes of its own, so that no other pays for them. But placing those takes an RCU
 * grace period, some milliseconds, for which a new process is held. So once a few have needed one
 * file, its selected sites are placed file-wide, where a fork finds them for nothing. They are so
 * from the start on a kernel that cannot hold a child. Either way the user is told who else has
 * them.
 */
#pragma once

#include "engine/bpf/attachment.h"

/* The file's attachment for that process, with one more user. `fd` is any descriptor of the file.
 */
struct attachment *scope_hold(struct attacher *attacher, struct file *file, int fd, pid_t pid,
			      bool is_leaderless, struct traceprobe_error *error);
void scope_drop(struct attachment *attachment);

/* The one for all processes, or NULL. */
struct attachment *scope_file_wide(const struct attacher *attacher, const struct file *file);

/* Frees those that no process has used since then, and the idle ones of `gone` in any case. */
void scopes_expire(struct attacher *attacher, uint64_t before_ns, pid_t gone);

/* Names the untraced processes that have probes of ours, once for each file. It is slow. */
void scopes_warn(struct attacher *attacher);
