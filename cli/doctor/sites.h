/* The sites with which `doctor` traces itself. A lane is chosen by the file, hence one for each. */
#pragma once

#define DOCTOR_CATEGORY "disabled-by-default-traceprobe.doctor"

void doctor_fire_direct(long count);
void doctor_fire_buffered(long count);
