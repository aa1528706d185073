/*
 * Has BPF visit threads, to fetch what they have not sent. A visit that fails or finds no room in
 * the rings is counted in the control's `sweep_retries`.
 */
#pragma once

#include "engine/bpf/programs.h"

/* For the events that wait in their batches. The last sweep also finds threads that are dying. */
void sweep_batches(const struct programs *programs, bool is_last);

/* For their untold losses and, at the end, the begins that were held back. */
void sweep_threads(const struct programs *programs);
