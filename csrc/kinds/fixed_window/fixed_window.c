/* What redlatch.resty.limit.count counts in: a number that expires a window after its first request. */
#include "client/inputs.h"

enum { LIMIT = RL_OWN_SETTING, WINDOW };

RL_ARGUMENT(limit, RL_NUMBER(inputs->handle->settings[LIMIT]))
RL_ARGUMENT(window, RL_NUMBER(rl_ceil_ms(inputs->handle->settings[WINDOW])))

#include "kinds/fixed_window/count.lua.h"
#include "kinds/fixed_window/uncount.lua.h"

/* Each returns what is left of the limit, or -1 for a request that does not fit. */
static const rl_method methods[] = {
    {"commit", RL_CALL(count, RL_REPEATS, rl_report_number), .batch = 128},
    {"rehearse", RL_CALL(count, RL_READS, rl_report_number), .batch = 128},
    {"uncount", RL_CALL(uncount, RL_RETURNS, rl_report_number)},
    {0},
};

static const rl_parameter settings[] = {
    {"count", RL_WHOLE_NUMBER, LIMIT, 1, RL_MAX_COUNT, .required = true, .named = true},
    {"time_window", RL_SECONDS, WINDOW, RL_MS, RL_YEAR, .required = true, .named = true},
    {0},
};

const rl_kind rl_fixed_window = {
    .name = "resty.limit.count",
    .maker = "_fixed_window",
    .interface = &(const rl_interface){"fixed_window", "", methods},
    .settings = settings,
    .keeping = RL_NEED_NOT_BE_KEPT,
};
