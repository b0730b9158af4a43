#include "hold/ending.h"

#include "client/quorum.h"
#include "hold/watchdog.h"
#include "hold/withdraw.h"

typedef struct ending {
    rl_op op;
    rl_hold *hold;    /* may be NULL */
    rl_lease *lease;  /* until nothing more is to be done about it */
    bool is_release;  /* and no other script */
    bool overtakable; /* by its own commit, which was unanswered */
    rl_id successor;  /* the field that it leaves behind; may be empty */
} ending;

static bool scope_has_stray_command(const rl_hold *hold) {
    return hold->scope && (hold->scope->commands.unanswered || hold->scope->commands.doubt_at >= hold->claimed_at);
}

/* The next holder must not overtake a command that this one was guarding. Those of a group are not its members'. */
static bool decide_pass(const rl_hold *hold, bool wanted) {
    const rl_passing *passing = hold->lease ? hold->handle->kind->passing : NULL;
    bool may = passing && wanted && hold->claimed_at && !scope_has_stray_command(hold);
    if (may && !rl_hold_is_last(hold))
        return false;
    if (may && !hold->lease->commands.unanswered && passing->is_ready(hold->lease))
        return true;
    if (passing)
        passing->end_run(hold->lease);
    return false;
}

bool rl_end_will_pass(const rl_hold *hold) {
    return decide_pass(hold, true);
}

static void conclude(ending *self, const rl_error *error) {
    rl_hold *hold = self->hold;
    if (hold && error->code == RL_LOST)
        rl_hold_record_loss(hold, "Redis no longer showed it when it was released");
    else if (hold && !error->code)
        hold->verdict = RL_HOLD_ENDED;
    self->op.awaits_caller = self->successor.bytes[0];
    rl_op_fail(&self->op, error);
}

static bool found_hold(const redisReply *reply) {
    return rl_reply_is(reply, REDIS_REPLY_INTEGER) && reply->integer == 1;
}

static void on_answer(void *owner, rl_request *request) {
    ending *self = owner;
    rl_error *error = &request->error;
    bool was_valid = !self->hold || self->hold->verdict == RL_HOLD_ENDED;
    if (error->code && error->passing && self->is_release)
        rl_fail_passing(error, RL_UNKNOWN, "%s; renewal has stopped, and the release is being retried", error->message);
    else if (!error->code && !rl_reply_is(request->reply, REDIS_REPLY_INTEGER))
        rl_fail_reply(error, self->op.client);
    else if (!error->code && !found_hold(request->reply) && !request->unanswered && !self->overtakable)
        rl_fail(error, RL_LOST, "the hold was lost: Redis no longer showed it when it was released");
    else if (!error->code && !found_hold(request->reply) && !(was_valid && self->is_release))
        rl_fail(error, RL_UNKNOWN, "the hold is gone, and it is unknown whether an unanswered request ended it");
    conclude(self, error);
}

static void on_members_ended(void *owner, rl_op *quorum) {
    conclude(owner, &quorum->error);
}

static void on_checked(void *owner, rl_request *request) {
    ending *self = owner;
    int kept = rl_renewal_result(request, 0);
    if (kept == 0 && (self->hold->lease->state == RL_LEASE_HELD || self->hold->lease->loss))
        rl_fail(&request->error, RL_LOST, "the hold was lost: Redis no longer showed it when it was released");
    else if (kept != 1)
        rl_fail_passing(&request->error, RL_UNKNOWN, "the hold was suspended, and Redis has not said that it lasted");
    conclude(self, &request->error);
}

static bool collect(rl_op *op) {
    ((ending *)op)->successor.bytes[0] = '\0';
    return true;
}

static void stop(rl_op *op) {
    ending *self = (ending *)op;
    bool failed = op->error.code && !(op->error.code == RL_LOST && self->is_release);
    if (self->lease && (failed || (op->abandoned && self->successor.bytes[0]))) {
        rl_withdraw_again(self->lease, self->successor.bytes);
        rl_lease_unref(self->lease);
        self->lease = NULL;
    }
}

static void destroy(rl_op *op) {
    rl_lease_unref(((ending *)op)->lease);
    rl_hold_unref(((ending *)op)->hold);
}

static ending *begin(rl_client *client, rl_hold *hold) {
    static const rl_op_class class = {.stop = stop, .collect = collect, .destroy = destroy, .outlasts_close = true};
    ending *self = rl_op_new(&class, sizeof *self, client);
    if (self) {
        self->op.when_abandoned = RL_GOES_ON;
        self->hold = rl_hold_ref(hold);
    }
    return self;
}

static rl_op *ask_redis(rl_lease *lease, rl_hold *hold, const rl_end *how) {
    ending *self = begin(rl_handle_client(lease->handle), hold);
    if (!self) {
        rl_withdraw_send(lease);
        return NULL;
    }
    rl_id id;
    rl_inputs inputs = rl_lease_inputs(self->lease = rl_lease_ref(lease), &id);
    inputs.values = &(rl_value){.text = how->left_behind};
    inputs.ttl = how->ttl ? how->ttl : inputs.ttl;
    rl_request *request = rl_script_request(how->script ? how->script : lease->handle->kind->withdraw, &inputs);
    if (request && how->script)
        request->needs_replicas = found_hold;
    if (how->leaves_holder)
        rl_slice_copy(how->left_behind, self->successor.bytes, sizeof self->successor.bytes);
    self->is_release = !how->script;
    self->overtakable = hold && hold->committing;
    rl_lease_end(lease);
    rl_op_send(&self->op, request, on_answer);
    return &self->op;
}

rl_op *rl_end_lease(rl_lease *lease) {
    return ask_redis(lease, NULL, &(rl_end){0});
}

/* For a suspended hold whose lease goes on. */
static rl_op *check_with_redis(rl_hold *hold) {
    ending *self = begin(rl_handle_client(hold->handle), hold);
    if (self)
        rl_op_send(&self->op, rl_renewal_request(&hold->lease, &(rl_time){RL_MS}, 1, false), on_checked);
    return (rl_op *)self;
}

static rl_op *end_members(rl_hold *group, const rl_end *how) {
    rl_client *client = rl_handle_client(group->handle);
    rl_op *parts[RL_MAX_MEMBERS];
    for (size_t at = 0; at < group->handle->count; at++) {
        rl_hold *member = group->members[at].hold;
        if (member && !member->ending)
            parts[at] = rl_end_hold(member, how);
        else if (how->manner == RL_ASKS_REDIS)
            parts[at] = rl_member_missing(client);
    }
    if (how->manner != RL_ASKS_REDIS)
        return NULL;
    rl_op *quorum = rl_quorum_start(client, parts, group->handle->count, rl_handle_quorum(group->handle));
    ending *self = begin(client, group);
    self ? rl_op_follow(&self->op, quorum, on_members_ended) : rl_op_free(&quorum);
    return (rl_op *)self;
}

/* Returns NULL if the verdict needs no answer. */
static rl_op *give_up(rl_hold *hold, const rl_end *how) {
    rl_lease *lease = hold->lease;
    bool valid = how->just_seen || rl_hold_backed_until(hold), last = rl_hold_is_last(hold);
    bool passes = decide_pass(hold, how->manner != RL_LEAVES_REDIS && !how->script);
    RL_ASSERT(!how->script || last || hold->loss);
    if (!hold->loss)
        hold->verdict = how->by == RL_RELEASED_AUTOMATICALLY ? RL_HOLD_TAKEN_BACK
                        : valid                              ? RL_HOLD_ENDED
                                                             : RL_HOLD_IN_DOUBT;
    rl_hold_retire(hold, how->by);
    if (!lease)
        return end_members(hold, how);
    if (passes && hold->handle->kind->passing->pass(lease))
        return NULL;
    if (how->manner == RL_ASKS_REDIS)
        return last ? ask_redis(lease, hold, how) : valid ? NULL : check_with_redis(hold);
    if (last)
        how->manner == RL_LEAVES_REDIS ? rl_lease_end(lease) : rl_withdraw_send(lease);
    return NULL;
}

rl_op *rl_end_hold(rl_hold *hold, const rl_end *how) {
    rl_client *client = rl_handle_client(hold->handle);
    rl_error error;
    rl_op *op = NULL;
    error.code = RL_OK;
    rl_hold_ref(hold);
    if (!how->just_seen)
        rl_hold_notice_loss(hold);
    if (how->manner != RL_ASKS_REDIS || rl_hold_alive(hold)) {
        op = hold->ending ? NULL : give_up(hold, how);
    } else {
        if (hold->ending != RL_RELEASED_AUTOMATICALLY || hold->loss || how->script)
            rl_hold_explain(hold, &error);
        if (!hold->ending)
            give_up(hold, &(rl_end){.by = how->by, .manner = RL_TELLS_REDIS});
        hold->ending = RL_RELEASED;
    }
    rl_hold_unref(hold);
    return op || how->manner != RL_ASKS_REDIS ? op : rl_op_settled(client, error.code ? &error : NULL);
}
