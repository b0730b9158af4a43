#include "wait/waiter.h"

#include "client/script_call.h"
#include "hold/reentry.h"
#include "hold/release.h"
#include "hold/withdraw.h"
#include "wait/grant.h"

#define PAUSE_IN_OUTAGE (50 * RL_MS)
#define RECORD_KEPT (9 * RL_SECOND) /* a little less than in client/lib/record_end.lua */
#define LONGEST_POLL (64 * RL_MS)

static void take_step(rl_task *task);

static bool out_of_time(const rl_waiter *waiter) {
    return !waiter->queue || rl_now() >= waiter->demand.deadline;
}

/* A plain permit, unlike a hold, is known only by a record that expires, and is gone for good if the undo fails. */
static bool takes_for_good(const rl_waiter *waiter) {
    return rl_waiter_kind(waiter)->grant == RL_GRANTS_PERMIT;
}

static void note_doubt(rl_waiter *waiter, const rl_request *request) {
    if (!request->unanswered)
        return;
    waiter->touched = true;
    waiter->lease->block_until_ms = rl_max(waiter->lease->block_until_ms, request->deadline_ms);
    waiter->doubt.until = request->deadline;
    if (takes_for_good(waiter) && !waiter->doubt.record_until)
        waiter->doubt.record_until = request->deadline + RECORD_KEPT;
}

void rl_waiter_stop_waiting(rl_waiter *waiter, int64_t room) {
    if (waiter->op.request) {
        note_doubt(waiter, waiter->op.request);
        waiter->touched |= waiter->op.request->ran; /* a grant may be waiting for its replicas */
    }
    rl_request_drop(&waiter->op.request);
    rl_timer_stop(&waiter->recheck);
    rl_task_cancel(&waiter->step);
    rl_listener_stop(&waiter->personal);
    rl_holder_leave(&waiter->holder, &waiter->in_holder);
    if (waiter->queue)
        rl_loop_end_job(waiter->op.client->router.loop);
    rl_wait_queue_exit(waiter, room);
}

void rl_waiter_drop_lease(rl_waiter *waiter) {
    rl_lease_unref(waiter->lease);
    waiter->lease = NULL;
}

static void stop(rl_op *op) {
    rl_waiter *waiter = (rl_waiter *)op;
    rl_waiter_stop_waiting(waiter, 0);
    if (waiter->lease && waiter->touched)
        rl_withdraw_send(waiter->lease);
    rl_waiter_drop_lease(waiter);
    rl_hold_unref(waiter->own_write);
    waiter->own_write = NULL;
}

static void report(rl_waiter *waiter, bool undone) {
    rl_error *error = &waiter->op.error;
    if (waiter->doubt.record_until && !undone && error->code != RL_UNKNOWN)
        rl_fail(error, RL_UNKNOWN, "%s; it is unknown whether an earlier request took the permits", error->message);
    rl_op_finish(&waiter->op);
}

static void on_withdrawn(void *observer, rl_op *withdrawal) {
    report(observer, !withdrawal->error.code || withdrawal->error.code == RL_LOST);
}

static void on_withdrawal_late(rl_timer *timer) {
    report(RL_CONTAINER(timer, rl_waiter, op.timer), false);
}

/* While Redis answers, the caller hears of the failure only once nothing of it is left there. */
void rl_waiter_fail(rl_waiter *waiter, const rl_error *error) {
    waiter->op.error = *error;
    /* A hold that may be there is undone or lapses, so its caller has gained nothing. */
    if (error->code == RL_UNKNOWN && rl_waiter_kind(waiter)->grant == RL_GRANTS_HOLD)
        waiter->op.error.code = RL_UNAVAILABLE;
    rl_waiter_stop_waiting(waiter, 0);
    bool withdraws = waiter->touched && !error->passing && rl_waiter_kind(waiter)->grant != RL_GRANTS_PASSAGE;
    rl_op *withdrawal = withdraws ? rl_end_lease(waiter->lease) : NULL;
    if (!withdrawal) {
        report(waiter, false);
        return;
    }
    waiter->state = RL_WAITER_WITHDRAWING;
    rl_waiter_drop_lease(waiter);
    rl_op_follow(&waiter->op, withdrawal, on_withdrawn);
    rl_timer_set(&waiter->op.timer, waiter->demand.give_up_at, on_withdrawal_late);
}

static void refuse(rl_waiter *waiter) {
    rl_error error;
    rl_refuse(&error, waiter->demand.once ? RL_BUSY : RL_TIMEOUT);
    if (rl_waiter_kind(waiter)->tells_retry) {
        bool queued = waiter->queue && waiter->state == RL_WAITER_QUEUED;
        error.detail = RL_DETAIL_SECONDS;
        error.number = rl_max((queued ? waiter->queue->retry_at : waiter->retry_at) - rl_now(), 0);
    }
    rl_waiter_fail(waiter, &error);
}

static void on_recheck(rl_timer *timer) {
    rl_waiter_wake(RL_CONTAINER(timer, rl_waiter, recheck));
}

static void park(rl_waiter *waiter, rl_waiter_state state, rl_time span) {
    RL_ASSERT(!waiter->op.request && waiter->queue);
    waiter->state = state;
    rl_timer_set(&waiter->recheck, rl_now() + span, on_recheck);
}

void rl_waiter_sit_out(rl_waiter *waiter, const rl_error *error) {
    if (waiter->queue)
        waiter->queue->answered = false;
    if (!error->passing || out_of_time(waiter)) {
        rl_waiter_fail(waiter, error);
        return;
    }
    waiter->op.error = *error;
    waiter->woken = waiter->has_notice = false;
    park(waiter, RL_WAITER_SITTING_OUT, PAUSE_IN_OUTAGE);
}

void rl_waiter_submit(rl_waiter *waiter, rl_waiter_state state, rl_request *request,
                      void (*answered)(void *, rl_request *)) {
    rl_error error;
    RL_ASSERT(!waiter->op.request);
    waiter->state = state;
    rl_timer_stop(&waiter->recheck);
    if (!request) {
        rl_fail_memory(&error);
        rl_waiter_fail(waiter, &error);
        return;
    }
    request->deadline = rl_min(request->deadline, waiter->demand.give_up_at);
    if ((request->firm = waiter->doubt.record_until))
        request->deadline = rl_min(request->deadline, waiter->doubt.record_until);
    rl_op_send(&waiter->op, request, answered);
}

static void ask_unless_passed_soon(rl_waiter *waiter) {
    const rl_passing *passing = rl_waiter_kind(waiter)->passing;
    rl_time span = passing ? passing->expected_for(waiter) : 0;
    if (!span) {
        rl_waiter_ask(waiter);
        return;
    }
    waiter->woken = false;
    park(waiter, RL_WAITER_EXPECTS_PASS, span);
}

static void take_step(rl_task *task) {
    rl_waiter *waiter = RL_CONTAINER(task, rl_waiter, step);
    if ((waiter->may_reenter && rl_grant_by_reentry(waiter)) || rl_waiter_is_asking(waiter))
        return;
    bool notice = waiter->has_notice;
    waiter->has_notice = false;
    if (notice && waiter->notice.granted)
        rl_grant_from_hand_off(waiter);
    else if (waiter->woken)
        ask_unless_passed_soon(waiter);
    else if (notice)
        park(waiter, RL_WAITER_PARKED, waiter->notice.span);
}

void rl_waiter_wake(rl_waiter *waiter) {
    waiter->woken = true;
    rl_task_post(&waiter->step, take_step);
}

void rl_waiter_offer_reentry(rl_waiter *waiter) {
    waiter->may_reenter = true;
    rl_task_post(&waiter->step, take_step);
}

void rl_waiter_notice(rl_waiter *waiter, const rl_notice *notice) {
    if (!waiter->joined_at || (waiter->has_notice && waiter->notice.granted && !notice->granted))
        return;
    waiter->has_notice = true;
    waiter->notice = *notice;
    rl_task_post(&waiter->step, take_step);
}

static void on_personal_message(rl_listener *listener, const rl_slice *message) {
    (void)message;
    rl_waiter_wake(RL_CONTAINER(listener, rl_waiter, personal));
}

/* Refused outweighs pending, which outweighs live. */
static rl_channel_state hearing(const rl_waiter *waiter) {
    if (!rl_waiter_kind(waiter)->channel)
        return RL_CHANNEL_LIVE;
    if (rl_waiter_kind(waiter)->personal_channel)
        return rl_listener_state(&waiter->personal);
    rl_channel_state state = rl_listener_state(&waiter->queue->releases);
    if (!rl_waiter_kind(waiter)->hands_off || state == RL_CHANNEL_REFUSED)
        return state;
    rl_channel_state own = rl_listener_state(&waiter->queue->hand_offs);
    return own == RL_CHANNEL_LIVE ? state : own;
}

static rl_time time_to_recheck(rl_waiter *waiter) {
    rl_channel_state state = hearing(waiter);
    if (state == RL_CHANNEL_LIVE) {
        waiter->polls = 0;
        return rl_waiter_kind(waiter)->recheck;
    }
    if (state == RL_CHANNEL_PENDING)
        return rl_backoff(LONGEST_POLL, waiter->polls++, 8 * LONGEST_POLL);
    rl_time pause = rl_backoff(RL_MS, waiter->polls++, LONGEST_POLL);
    return pause / 2 + rl_now() % (pause / 2); /* jitter, so that pollers drift apart */
}

static void on_refused(rl_waiter *waiter, const rl_response *response) {
    const rl_kind *kind = rl_waiter_kind(waiter);
    const rl_handle *group = waiter->demand.group;
    if (group && response->suspects)
        group->kind->on_suspicion(group);
    waiter->memo = response->memo;
    waiter->retry_at = rl_after(rl_now(), response->ask_again);
    if (waiter->queue)
        waiter->queue->retry_at = waiter->retry_at;
    if (out_of_time(waiter) && !(waiter->has_notice && waiter->notice.granted)) {
        refuse(waiter);
        return;
    }
    if (waiter->doubt.record_until && !waiter->seated) { /* it must ask again while a record would still be there */
        park(waiter, RL_WAITER_PARKED, 2 * PAUSE_IN_OUTAGE);
        return;
    }
    if (!rl_wait_queue_refused(waiter, response->value))
        return;
    if (kind->personal_channel && !waiter->personal.heard)
        rl_key_listen(&waiter->personal, kind->personal_channel, waiter->queue->name,
                      rl_lease_id(waiter->lease, &(rl_id){0}), on_personal_message);
    park(waiter, RL_WAITER_PARKED, rl_min(time_to_recheck(waiter), response->ask_again));
    if (waiter->woken || waiter->has_notice)
        rl_task_post(&waiter->step, take_step);
}

static void on_answer(void *owner, rl_request *request) {
    rl_waiter *waiter = owner;
    if (rl_waiter_kind(waiter)->store && rl_reply_is(request->reply, REDIS_REPLY_STRING)) {
        rl_grant_value_instead(waiter, request);
        return;
    }
    rl_response response;
    rl_time sent_at = request->sent_at;
    bool understood = request->reply && rl_response_parse(request->reply, &response);
    bool declined = rl_script_refused(request->reply, waiter->op.client, &request->error);
    if (request->reply && !understood && !declined)
        rl_fail_reply(&request->error, waiter->op.client);
    note_doubt(waiter, request);
    /* A script that failed part-way may have written. */
    waiter->touched |= request->ran && request->error.code && !declined;
    if (understood && sent_at > waiter->doubt.until)
        waiter->doubt = (rl_doubt){0};
    waiter->op.error = request->error;
    rl_request_drop(&waiter->op.request);
    if (!understood) {
        rl_waiter_sit_out(waiter, &waiter->op.error);
        return;
    }
    if (waiter->queue)
        waiter->queue->answered = true;
    if (response.granted) {
        waiter->lease->period_ms = response.memo;
        rl_grant_from_reply(waiter, sent_at, response.value);
    } else {
        on_refused(waiter, &response);
    }
}

static rl_place choose_place(rl_waiter *waiter) {
    if (waiter->joined_at)
        return RL_PLACE_KEEP;
    rl_queueing queueing = out_of_time(waiter) || !waiter->seated ? RL_QUEUE_NONE : rl_waiter_kind(waiter)->queueing;
    if (queueing == RL_QUEUE_NONE || (queueing == RL_QUEUE_ONCE_HEARD && !rl_wait_queue_hears_hand_offs(waiter->queue)))
        return RL_PLACE_NONE;
    waiter->joined_at = waiter->asked_at;
    waiter->touched = waiter->lease->queued = true;
    return RL_PLACE_JOIN;
}

static rl_own_script *script_for(const rl_waiter *waiter, rl_place place) {
    const rl_kind *kind = rl_waiter_kind(waiter);
    if (waiter->demand.resumes)
        return kind->resume;
    return place == RL_PLACE_NONE && kind->attempt ? kind->attempt : kind->acquire;
}

static void on_presence_pause_over(rl_timer *timer) {
    rl_waiter_ask(RL_CONTAINER(timer, rl_waiter, recheck));
}

/* Without the client's presence a grant has no record until its first renewal, so the first request gives it time. */
static bool awaits_presence(rl_waiter *waiter) {
    rl_takeover *takeover = waiter->lease->takeover;
    rl_time now = rl_now(), waited = now - waiter->started_at;
    if (!takeover || waiter->asked_at || waited > waiter->op.client->settings.config.io_timeout / 4 ||
        !rl_takeover_unready(takeover))
        return false;
    waiter->state = RL_WAITER_AWAITS_PRESENCE;
    rl_timer_set(&waiter->recheck, now + RL_MS / 4 + waited / 8, on_presence_pause_over);
    return true;
}

void rl_waiter_ask(rl_waiter *waiter) {
    const rl_kind *kind = rl_waiter_kind(waiter);
    rl_error error;
    if (waiter->doubt.record_until &&
        rl_now() >= waiter->doubt.record_until) { /* asking again could take the permits twice */
        rl_fail_passing(&error, RL_UNAVAILABLE, "redis %s: no answer for too long",
                        rl_config_label(&waiter->op.client->settings.config).text);
        rl_waiter_fail(waiter, &error);
        return;
    }
    if (awaits_presence(waiter))
        return;
    waiter->record = waiter->lease->takeover ? rl_takeover_prepare(waiter->lease->takeover) : 0;
    waiter->heard = waiter->queue ? waiter->queue->heard : 0;
    waiter->woken = false;
    waiter->asked_at = rl_now();
    rl_id id;
    rl_inputs inputs = rl_lease_inputs(waiter->lease, &id);
    inputs.waiter = waiter;
    inputs.place = choose_place(waiter);
    rl_own_script *script = script_for(waiter, inputs.place);
    rl_request *request = rl_script_item(script, &inputs, 1, script == kind->attempt ? kind->attempt_batch : 0);
    if (request) {
        request->sharing.reads_value = kind->store;
        request->takes = kind->grant == RL_GRANTS_PASSAGE ? RL_NEED_NOT_BE_KEPT : kind->keeping;
        request->harmless = kind->grant == RL_GRANTS_PASSAGE;
        request->needs_replicas = request->harmless ? NULL : rl_response_is_grant;
    }
    rl_waiter_submit(waiter, RL_WAITER_ASKING, request, on_answer);
}

/* A request in flight is left to finish: it has a deadline of its own. */
static void on_wait_over(rl_timer *timer) {
    rl_waiter *waiter = RL_CONTAINER(timer, rl_waiter, op.timer);
    if (rl_waiter_is_asking(waiter) || waiter->woken || (waiter->has_notice && waiter->notice.granted))
        return;
    if (waiter->state == RL_WAITER_QUEUED && !rl_wait_queue_vouches(waiter->queue)) {
        rl_list_remove(&waiter->in_queue);
        rl_waiter_ask(waiter);
    } else if (waiter->state == RL_WAITER_SITTING_OUT) {
        rl_waiter_fail(waiter, &waiter->op.error);
    } else {
        refuse(waiter);
    }
}

static bool begin(rl_waiter *waiter, rl_handle *handle) {
    rl_options options = rl_options_over(waiter->demand.options, &handle->options);
    rl_time now = waiter->started_at = rl_now();
    waiter->demand.give_up_at =
        rl_min(waiter->demand.give_up_at,
               rl_after(rl_max(now, waiter->demand.deadline), waiter->op.client->settings.config.io_timeout));
    waiter->token_floor = handle->last_token;
    if (!(waiter->lease = rl_lease_new(handle, &options, waiter->demand.count)))
        return false;
    bool waits = waiter->demand.deadline > now;
    if (handle->kind->is_lock && (waits || waiter->own_write)) {
        if (!(waiter->holder = rl_holder_get(handle, &waiter->owner)))
            return false;
        rl_list_push(&waiter->holder->waiters, &waiter->in_holder);
    }
    if (!waits) {
        rl_waiter_ask(waiter);
        return true;
    }
    if (!rl_wait_queue_enter(waiter))
        return false;
    rl_loop_add_job(waiter->op.client->router.loop);
    rl_timer_set(&waiter->op.timer, waiter->demand.deadline, on_wait_over);
    return true;
}

rl_op *rl_waiter_start(rl_handle *handle, const rl_demand *demand) {
    static const rl_op_class class = {.stop = stop, .give_back = rl_release_unclaimed};
    rl_owner owner = rl_handle_owner(handle, &demand->options, &demand->caller);
    rl_hold *outer = demand->resumes ? NULL : rl_reentry_target(handle, &owner, demand);
    if (outer)
        return rl_reentry_start(outer, handle, demand);
    rl_waiter *waiter = rl_op_new(&class, sizeof *waiter, rl_handle_client(handle));
    if (!waiter)
        return NULL;
    rl_op *op = &waiter->op;
    op->unlimited = demand->for_others;
    waiter->demand = *demand;
    waiter->owner = owner;
    if (!demand->resumes && !rl_reentry_check(handle, &owner, demand, &op->error)) {
        rl_op_finish(op);
    } else if (rl_handle_admit(handle, op)) {
        if (handle->kind->writer)
            waiter->own_write =
                rl_hold_ref(rl_hold_find(handle->name, handle->kind->writer, &waiter->owner, RL_FIND_ALIVE));
        if (!begin(waiter, handle))
            rl_op_free(&op);
    }
    return op;
}
