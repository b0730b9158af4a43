#include "sync/bid.h"

#include "sync/leave.h"
#include "sync/reentry.h"

#define HAND_OFF_TTL (2 * RL_SECOND) /* as in lib/queue_entry.lua */
#define PAUSE_IN_OUTAGE (50 * RL_MS)
#define RECORD_KEPT (9 * RL_SECOND) /* a little less than in lib/record_end.lua */
#define LONGEST_POLL (64 * RL_MS)

static void ask(rl_bid *bid);

static const rl_kind *kind_of(const rl_bid *bid) {
    return bid->lease->handle->kind;
}

static bool out_of_time(const rl_bid *bid) {
    return !bid->gate || rl_now() >= bid->demand.deadline;
}

/* A plain permit, unlike a hold, is known only by a record that expires, and is gone for good if the undo fails. */
static bool takes_for_good(const rl_bid *bid) {
    return kind_of(bid)->leave && !kind_of(bid)->renew;
}

static void note_doubt(rl_bid *bid, const rl_request *request) {
    if (!request->unanswered)
        return;
    bid->touched = true;
    bid->lease->block_until_ms = rl_max(bid->lease->block_until_ms, request->deadline_ms);
    bid->doubt_until = request->deadline;
    if (takes_for_good(bid))
        bid->record_until = rl_min(bid->record_until, request->deadline + RECORD_KEPT);
}

static void stop_waiting(rl_bid *bid, int64_t room) {
    if (bid->request) {
        note_doubt(bid, bid->request);
        bid->touched |= bid->request->ran; /* a grant may be waiting for its replicas */
    }
    rl_request_drop(&bid->request);
    rl_timer_stop(&bid->recheck);
    rl_task_cancel(&bid->step);
    rl_listener_stop(&bid->personal);
    if (bid->gate)
        rl_loop_end_job(bid->op.client->router.loop);
    rl_gate_exit(bid, room);
}

static void drop_lease(rl_bid *bid) {
    rl_lease_unref(bid->lease);
    bid->lease = NULL;
}

static void stop(rl_op *op) {
    rl_bid *bid = (rl_bid *)op;
    stop_waiting(bid, 0);
    if (bid->lease && bid->touched)
        rl_leave_send(bid->lease);
    drop_lease(bid);
    rl_op_free(&bid->withdrawal);
    rl_hold_unref(bid->own_write);
    bid->own_write = NULL;
}

static void report(rl_bid *bid, bool undone) {
    rl_error *error = &bid->outcome;
    if (bid->record_until != RL_NEVER && !undone && error->code != RL_UNKNOWN)
        rl_fail(error, RL_UNKNOWN, "%s; it is unknown whether an earlier request took the permits", error->message);
    rl_op_fail(&bid->op, error);
}

static void on_withdrawn(void *observer, rl_op *withdrawal) {
    report(observer, !withdrawal->error.code || withdrawal->error.code == RL_LOST);
}

static void on_withdrawal_late(rl_timer *timer) {
    report(RL_CONTAINER(timer, rl_bid, op.timer), false);
}

/* While Redis answers, the caller hears of the failure only once nothing of it is left there. */
static void fail(rl_bid *bid, const rl_error *error) {
    bid->outcome = *error;
    /* A hold that may be there is undone or lapses, so its caller has gained nothing. */
    if (error->code == RL_UNKNOWN && kind_of(bid)->renew)
        bid->outcome.code = RL_UNAVAILABLE;
    stop_waiting(bid, 0);
    if (bid->touched && !error->passing)
        bid->withdrawal = rl_leave_start(bid->lease);
    if (!bid->withdrawal) {
        report(bid, false);
        return;
    }
    bid->state = RL_BID_WITHDRAWING;
    drop_lease(bid);
    rl_op_observe(bid->withdrawal, on_withdrawn, bid);
    rl_timer_set(&bid->op.timer, bid->demand.give_up_at, on_withdrawal_late);
}

static void refuse(rl_bid *bid) {
    rl_error error;
    rl_refuse(&error, bid->demand.once ? RL_BUSY : RL_TIMEOUT);
    fail(bid, &error);
}

static void on_recheck(rl_timer *timer) {
    rl_bid_wake(RL_CONTAINER(timer, rl_bid, recheck));
}

static void park(rl_bid *bid, rl_time span) {
    bid->state = RL_BID_PARKED;
    rl_timer_set(&bid->recheck, rl_now() + span, on_recheck);
}

static void on_trouble(rl_bid *bid, const rl_error *error) {
    if (bid->gate)
        bid->gate->answered = false;
    if (!error->passing || out_of_time(bid)) {
        fail(bid, error);
        return;
    }
    bid->outcome = *error;
    bid->woken = bid->has_notice = false;
    park(bid, PAUSE_IN_OUTAGE);
}

static void submit(rl_bid *bid, void (*answered)(void *, rl_request *)) {
    rl_request *request = bid->request;
    rl_error error;
    bid->state = RL_BID_ASKING;
    rl_timer_stop(&bid->recheck);
    if (!request) {
        rl_fail_memory(&error);
        fail(bid, &error);
        return;
    }
    request->deadline = rl_min(request->deadline, rl_min(bid->demand.give_up_at, bid->record_until));
    rl_request_submit(request, answered, bid);
}

static void finish_grant(rl_bid *bid) {
    int64_t value = bid->won.value;
    rl_lease *lease = bid->lease;
    rl_handle *handle = lease->handle;
    rl_error error;
    if (handle->traits.fenced && value <= bid->token_floor) {
        rl_fail(&error, RL_REDIS, "redis %s: the fencing token did not rise (%lld after %lld): its counter was lost",
                rl_config_label(&bid->op.client->settings.config).text, (long long)value, (long long)bid->token_floor);
        fail(bid, &error);
        return;
    }
    if (!(bid->op.hold = rl_hold_new(handle, lease, &bid->owner))) {
        rl_fail_memory(&error);
        fail(bid, &error);
        return;
    }
    if (handle->traits.fenced) {
        lease->token = value;
        handle->last_token = rl_max(handle->last_token, value);
    }
    rl_lease_begin(lease, bid->won.from, bid->won.ttl);
    stop_waiting(bid, value);
    drop_lease(bid);
    rl_op_finish(&bid->op);
}

/* The old id may be blocked by now, so it is withdrawn and the wait goes on under a new one. */
static bool take_new_id(rl_bid *bid) {
    rl_terms terms = rl_terms_over(bid->demand.terms, &bid->lease->handle->traits.terms);
    rl_lease *fresh = rl_lease_new(bid->lease->handle, &terms, bid->demand.count);
    if (!fresh)
        return false;
    rl_leave_send(bid->lease);
    drop_lease(bid);
    rl_listener_stop(&bid->personal);
    bid->personal.heard = NULL;
    bid->lease = fresh;
    bid->joined_at = bid->doubt_until = 0;
    bid->touched = false;
    return true;
}

static void on_copies_blocked(void *owner, rl_request *request) {
    rl_bid *bid = owner;
    rl_error error = request->error;
    rl_request_drop(&bid->request);
    if (!error.code)
        finish_grant(bid);
    else if (take_new_id(bid))
        on_trouble(bid, &error);
    else
        fail(bid, &error);
}

/* A copy of the acquire that is still on its way would bring the hold back after it was lost, so it is barred first. */
static void grant(rl_bid *bid, rl_time from, rl_time ttl, int64_t value) {
    bid->won = (rl_grant){from, ttl, value};
    if (!bid->doubt_until || !kind_of(bid)->renew) {
        finish_grant(bid);
        return;
    }
    bid->request = rl_leave_block_request(bid->lease);
    submit(bid, on_copies_blocked);
}

static void on_granted(rl_bid *bid, rl_time sent_at, int64_t value) {
    const rl_lease *lease = bid->lease;
    rl_time now = rl_now(), safe_until = rl_lease_safe_until(lease, sent_at, lease->ttl);
    bid->touched = true;
    if (safe_until - now < (safe_until - sent_at) / 4 && !bid->confirming && now < bid->demand.give_up_at) {
        bid->confirming = true;
        ask(bid);
    } else if (safe_until <= now) {
        rl_error error;
        rl_fail_passing(&error, RL_UNAVAILABLE, "redis %s: the grant arrived after its lease had run out",
                        rl_config_label(&bid->op.client->settings.config).text);
        on_trouble(bid, &error);
    } else {
        grant(bid, sent_at, lease->ttl, value);
    }
}

/* Redis says how long the entry was queued, and the entry is no older than our first request to join. */
static void on_handed_over(rl_bid *bid) {
    rl_time now = rl_now(), ttl = rl_min(bid->lease->ttl, HAND_OFF_TTL);
    rl_time queued = rl_min(bid->notice.span, now - bid->joined_at);
    rl_time from = bid->joined_at + queued - queued / 100;
    if (bid->op.client->settings.config.replicas || rl_lease_safe_until(bid->lease, from, ttl) - now < ttl / 2)
        ask(bid);
    else
        grant(bid, from, ttl, bid->notice.token);
}

static void take_step(rl_task *task) {
    rl_bid *bid = RL_CONTAINER(task, rl_bid, step);
    if (bid->state == RL_BID_ASKING)
        return;
    bool notice = bid->has_notice;
    bid->has_notice = false;
    if (notice && bid->notice.granted)
        on_handed_over(bid);
    else if (bid->woken)
        ask(bid);
    else if (notice)
        park(bid, bid->notice.span);
}

void rl_bid_wake(rl_bid *bid) {
    bid->woken = true;
    rl_task_post(&bid->step, take_step);
}

void rl_bid_notice(rl_bid *bid, const rl_notice *notice) {
    if (!bid->joined_at || (bid->has_notice && bid->notice.granted && !notice->granted))
        return;
    bid->has_notice = true;
    bid->notice = *notice;
    rl_task_post(&bid->step, take_step);
}

static void on_personal_message(rl_listener *listener, const rl_slice *message) {
    (void)message;
    rl_bid_wake(RL_CONTAINER(listener, rl_bid, personal));
}

/* Refused outweighs pending, which outweighs live. */
static rl_channel_state hearing(const rl_bid *bid) {
    if (kind_of(bid)->personal_channel)
        return rl_listener_state(&bid->personal);
    rl_channel_state state = rl_listener_state(&bid->gate->releases);
    if (kind_of(bid)->queueing != RL_QUEUE_HAND_OFF || state == RL_CHANNEL_REFUSED)
        return state;
    rl_channel_state own = rl_listener_state(&bid->gate->hand_offs);
    return own == RL_CHANNEL_LIVE ? state : own;
}

static rl_time time_to_recheck(rl_bid *bid) {
    rl_channel_state state = hearing(bid);
    if (state == RL_CHANNEL_LIVE) {
        bid->polls = 0;
        return kind_of(bid)->recheck;
    }
    if (state == RL_CHANNEL_PENDING)
        return rl_backoff(LONGEST_POLL, bid->polls++, 8 * LONGEST_POLL);
    rl_time pause = rl_backoff(RL_MS, bid->polls++, LONGEST_POLL);
    return pause / 2 + rl_now() % (pause / 2); /* jitter, so that pollers drift apart */
}

static void on_refused(rl_bid *bid, const rl_response *response) {
    const rl_kind *kind = kind_of(bid);
    bid->memo = response->memo;
    bid->confirming = false;
    if (out_of_time(bid) && !(bid->has_notice && bid->notice.granted)) {
        refuse(bid);
        return;
    }
    if (bid->record_until != RL_NEVER && !bid->seated) { /* it must ask again while a record would still be there */
        park(bid, 2 * PAUSE_IN_OUTAGE);
        return;
    }
    if (!rl_gate_refused(bid, response->value))
        return;
    if (kind->personal_channel && !bid->personal.heard) {
        rl_key channel = {RL_KEY_TAGGED_ID, kind->channel.before, NULL};
        rl_key_listen(&bid->personal, &channel, bid->gate->object, rl_lease_id(bid->lease, &(rl_id){0}),
                      on_personal_message);
    }
    park(bid, rl_min(time_to_recheck(bid), response->ask_again));
    if (bid->woken || bid->has_notice)
        rl_task_post(&bid->step, take_step);
}

static void on_answer(void *owner, rl_request *request) {
    rl_bid *bid = owner;
    rl_response response;
    rl_time sent_at = request->sent_at;
    bool understood = request->reply && rl_response_parse(request->reply, &response);
    if (request->reply && !understood)
        rl_fail_reply(&request->error, bid->op.client);
    note_doubt(bid, request);
    bid->touched |= request->ran && request->error.code; /* a script that failed part-way may have written */
    if (understood && sent_at > bid->doubt_until) {
        bid->doubt_until = 0;
        bid->record_until = RL_NEVER;
    }
    bid->outcome = request->error;
    rl_request_drop(&bid->request);
    if (!understood) {
        rl_error error = bid->outcome;
        on_trouble(bid, &error);
        return;
    }
    if (bid->gate)
        bid->gate->answered = true;
    if (response.granted)
        on_granted(bid, sent_at, response.value);
    else
        on_refused(bid, &response);
}

static bool is_grant(const redisReply *reply) {
    return reply->type == REDIS_REPLY_INTEGER;
}

static rl_place choose_place(rl_bid *bid) {
    if (bid->joined_at)
        return RL_PLACE_KEEP;
    rl_queueing queueing = out_of_time(bid) ? RL_QUEUE_NONE : kind_of(bid)->queueing;
    if (queueing == RL_QUEUE_NONE ||
        (queueing == RL_QUEUE_HAND_OFF && rl_listener_state(&bid->gate->hand_offs) != RL_CHANNEL_LIVE))
        return RL_PLACE_NONE;
    bid->joined_at = bid->asked_at;
    bid->touched = bid->lease->queued = true;
    return RL_PLACE_JOIN;
}

static void ask(rl_bid *bid) {
    const rl_kind *kind = kind_of(bid);
    rl_error error;
    if (rl_now() >= bid->record_until) { /* asking again could take the permits twice */
        rl_fail_passing(&error, RL_UNAVAILABLE, "redis %s: no answer for too long",
                        rl_config_label(&bid->op.client->settings.config).text);
        fail(bid, &error);
        return;
    }
    bid->heard = bid->gate ? bid->gate->heard : 0;
    bid->woken = false;
    bid->asked_at = rl_now();
    rl_request *request = rl_lease_request(bid->lease, kind->acquire, RL_WITH_DEADLINE, choose_place(bid));
    if (kind->has_memo) {
        rl_request_number(request, bid->memo);
        rl_request_word(request, bid->own_write ? rl_lease_id(bid->own_write->lease, &(rl_id){0}) : rl_text(""));
    }
    if (request) {
        request->harmless = !kind->leave;
        request->needs_replicas = kind->leave ? is_grant : NULL;
    }
    bid->request = request;
    submit(bid, on_answer);
}

/* A request in flight is left to finish: it has a deadline of its own. */
static void on_wait_over(rl_timer *timer) {
    rl_bid *bid = RL_CONTAINER(timer, rl_bid, op.timer);
    if (bid->state == RL_BID_ASKING || bid->woken || (bid->has_notice && bid->notice.granted))
        return;
    if (bid->state == RL_BID_QUEUED && !rl_gate_vouches(bid->gate)) {
        rl_list_remove(&bid->in_gate);
        ask(bid);
    } else if (bid->outcome.code) {
        rl_error error = bid->outcome;
        fail(bid, &error);
    } else {
        refuse(bid);
    }
}

static bool begin(rl_bid *bid, rl_handle *handle) {
    rl_terms terms = rl_terms_over(bid->demand.terms, &handle->traits.terms);
    rl_time now = rl_now();
    bid->demand.give_up_at = rl_min(bid->demand.give_up_at, rl_after(rl_max(now, bid->demand.deadline),
                                                                     bid->op.client->settings.config.io_timeout));
    bid->token_floor = handle->last_token;
    if (!(bid->lease = rl_lease_new(handle, &terms, bid->demand.count)))
        return false;
    if (bid->demand.deadline <= now) {
        ask(bid);
        return true;
    }
    if (!rl_gate_enter(bid))
        return false;
    rl_loop_add_job(bid->op.client->router.loop);
    rl_timer_set(&bid->op.timer, bid->demand.deadline, on_wait_over);
    return true;
}

rl_op *rl_bid_start(rl_handle *handle, const rl_demand *demand) {
    static const rl_op_class class = {.stop = stop};
    rl_bid *bid = rl_op_new(&class, sizeof *bid, rl_handle_client(handle));
    if (!bid)
        return NULL;
    rl_op *op = &bid->op;
    bid->demand = *demand;
    bid->record_until = RL_NEVER;
    bid->owner = rl_handle_owner(handle, &demand->terms, &demand->caller);
    if (rl_reentry_decides(op, handle, &bid->owner, demand)) {
        rl_op_finish(op);
    } else if (rl_handle_admit(handle, op)) {
        if (handle->kind == &rl_read_lock)
            bid->own_write = rl_hold_ref(rl_hold_find(handle->object, &rl_write_lock, &bid->owner, RL_FIND_VALID));
        if (!begin(bid, handle))
            rl_op_free(&op);
    }
    return op;
}
