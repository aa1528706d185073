// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The kernel side, as one object. Each header is one job. */
#include "gate.h"
#include "handover.h"
#include "process.h"
#include "site.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
