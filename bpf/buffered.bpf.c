// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The buffered lane, which is loaded when a target first has one. It shares the core's maps. */
#include "handover.h"
#include "tail.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
