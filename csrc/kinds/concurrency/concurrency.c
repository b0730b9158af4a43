/* What redlatch.resty.limit.conn counts in: a set of leased permits, which exists only while one is out. */
#include "client/script_call.h"
#include "hold/permits.h"
#include "wait/inputs.h"

enum { LIMIT = RL_OWN_SETTING };
enum { PERMIT = RL_COUNT_SLOT + 1 };

RL_ARGUMENT(limit, RL_NUMBER(inputs->handle->settings[LIMIT]))
RL_ARGUMENT(permit, inputs->values[PERMIT].text)

#include "kinds/concurrency/acquire.lua.h"
#include "kinds/concurrency/level.lua.h"
#include "kinds/concurrency/renew.lua.h"
#include "kinds/concurrency/withdraw.lua.h"

static rl_op *start_leave(rl_handle *handle, const rl_method *method, const rl_value *values) {
    rl_permits_returned(handle, values[PERMIT].text);
    return rl_method_start(handle, method, values);
}

/* The level is how many permits are out. Both calls return it, and a grant has it as its memo. */
static const rl_method methods[] = {
    {"try", .verb = RL_VERB_TRY},
    {"level", RL_CALL(level, RL_READS, rl_report_number)},
    {"leave", RL_CALL(level, RL_RETURNS, rl_report_number), .start = start_leave,
     .parameters = (const rl_parameter[]){{"id", RL_PERMIT_IDS, PERMIT, .required = true}, {0}}},
    {0},
};

static const rl_parameter settings[] = {
    {"limit", RL_WHOLE_NUMBER, LIMIT, 1, RL_MAX_COUNT, .required = true, .named = true},
    {0},
};

const rl_kind rl_concurrency = {
    .name = "resty.limit.conn",
    .maker = "_concurrency",
    .interface = &(const rl_interface){"concurrency", "renew max_hold takeover", methods},
    .settings = settings,
    .keeping = RL_NEED_NOT_BE_KEPT,
    .grant = RL_GRANTS_HOLD,
    .contend = rl_waiter_start,
    .acquire = &acquire_script,
    .withdraw = &withdraw_script,
    .renew = &renew_script,
    .held_in = &key_name,
    .permit_ids = true,
    .shared = true,
};
