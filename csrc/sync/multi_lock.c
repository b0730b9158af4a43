/* All of several locks, or none.
 *
 * It waits without limit only while it holds nothing. For the other members it waits a moment if they come later in the
 * agreed order, and not at all if they come earlier; the one that refuses is the next to wait for. So no cycle of
 * waiters lasts, whatever order other programs use. */
#include "sync/group.h"

#define MOMENT (100 * RL_MS)

typedef struct multi {
    rl_contest contest;
    size_t first, current;
} multi;

static void on_member_done(void *observer, rl_op *bid);

static void start_round(rl_contest *contest) {
    multi *self = (multi *)contest;
    self->first = self->current;
    rl_contest_bid(contest, self->first, RL_NEVER, on_member_done);
}

static void on_member_done(void *observer, rl_op *bid) {
    multi *self = observer;
    rl_contest *contest = &self->contest;
    if (!bid->hold) {
        rl_contest_retreat(contest, &bid->error, start_round);
        return;
    }
    for (self->current = 0; self->current < contest->handle->count; self->current++) {
        if (contest->bids[self->current])
            continue;
        rl_time now = rl_now();
        rl_contest_bid(contest, self->current, self->current < self->first ? now : now + MOMENT + now % MOMENT,
                       on_member_done);
        return;
    }
    rl_contest_win(contest);
}

static rl_op *contend(rl_handle *handle, const rl_demand *demand) {
    rl_contest *contest = rl_contest_new(sizeof(multi), handle, demand);
    if (!contest)
        return NULL;
    start_round(contest);
    return &contest->op;
}

const rl_kind rl_multi_lock = {.name = "multi lock", .contend = contend, .is_lock = true};
