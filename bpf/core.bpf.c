// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What every session loads: the direct lane, the holds, and the life of processes. */
#include "gate.h"
#include "new_code.h"
#include "process.h"
#include "site.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
