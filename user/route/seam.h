#pragma once

#include "route/flow_repair.h"

#define seam flow_repair
#define seam_concerns flow_repair_concerns
#define seam_pass flow_repair_pass
#define seam_reset flow_repair_reset
