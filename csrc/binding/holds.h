/* The hold userdata. */
#pragma once

#include "binding/call.h"

/* rl_call_end, for the release of this hold. */
int rl_end_release(rl_call *call, rl_hold *hold);
