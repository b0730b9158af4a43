/* A call that waits for something to read: its script is run again while it gives an empty list. */
#pragma once

#include "client/inputs.h"

/* Asks again on each message on the kind's channel, and after the kind's `recheck` without one. Ends with the first
 * list that is not empty, which replicas confirm, or with the last answer when the wait is over. */
rl_op *rl_long_poll_start(rl_handle *handle, const rl_method *method, const rl_value *values, rl_time wait);
