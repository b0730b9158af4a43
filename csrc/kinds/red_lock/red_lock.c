/* A majority of locks on independent servers.
 *
 * A round asks all of them at once and ends at the first majority, so a frozen server is not waited for. A caller
 * left with a minority gives it back after a random while and queues again, which is what ends a split vote. */
#include "client/quorum.h"
#include "kinds/group/group.h"

#define FIRST_GRACE (8 * RL_MS)
#define LONGEST_GRACE (500 * RL_MS)
#define LAST_GRACE (250 * RL_MS) /* when no round will follow */
#define IDENTITY_GRACE (50 * RL_MS)
#define IDENTITY_POLL RL_MS

typedef struct red {
    rl_attempt attempt;
    unsigned rounds;
    rl_time minority_since, lost_at;
} red;

typedef struct votes {
    size_t granted, refused, failed, deadlocked, unidentified, prompt;
    const rl_error *failure, *deadlock;
} votes;

static rl_client *client_at(const rl_attempt *attempt, size_t index) {
    return rl_handle_client(attempt->op.handle->members[index]);
}

static void on_identity(void *owner, rl_request *request) {
    rl_client *client = owner;
    client->identity_settled = !request->error.passing || request->reply;
    for (rl_slice rest = rl_reply_text(request->reply); rest.size;) {
        rl_slice line = rl_slice_cut(&rest, '\n');
        if (rl_slice_is(rl_slice_cut(&line, ':'), "run_id"))
            rl_slice_copy(rl_slice_cut(&line, '\r'), client->identity, sizeof client->identity);
    }
    rl_request_drop(&client->identity_request);
}

/* Two addresses may lead to one server. Where INFO is refused, the addresses are all that we can compare. */
static void identify(rl_client *client) {
    rl_error error;
    if (client->identity_settled || client->identity_request || !rl_client_prepare(client, &error))
        return;
    rl_request *request = client->identity_request = rl_request_new(&client->router, NULL);
    if (!request)
        return;
    rl_request_word(request, rl_text("INFO"));
    rl_request_word(request, rl_text("server"));
    request->repeatable = request->harmless = true;
    if (!client->identity_first_asked)
        client->identity_first_asked = rl_now();
    rl_request_submit(request, on_identity, client);
}

static bool independent(const rl_attempt *attempt, rl_error *error) {
    for (size_t at = 0; at < attempt->op.handle->count; at++) {
        const rl_client *one = client_at(attempt, at);
        for (size_t earlier = 0; one->identity[0] && earlier < at; earlier++) {
            const rl_client *other = client_at(attempt, earlier);
            if (strcmp(one->identity, other->identity) == 0)
                return rl_fail(error, RL_CONFIG, "two members of the red lock are on the same server: %s and %s",
                               rl_config_label(&other->settings.config).text,
                               rl_config_label(&one->settings.config).text);
        }
    }
    return true;
}

static votes count_votes(const rl_attempt *attempt) {
    votes count = {0};
    for (size_t at = 0; at < attempt->op.handle->count; at++) {
        const rl_op *waiter = attempt->waiters[at];
        const rl_client *client = waiter->client;
        if (client->identity_request && (waiter->hold || rl_now() - client->identity_first_asked < IDENTITY_GRACE))
            count.unidentified++;
        if (!waiter->done) {
            count.prompt += !rl_client_lags(client);
        } else if (waiter->hold && rl_hold_valid_until(waiter->hold)) {
            count.granted++;
        } else if (waiter->error.code == RL_DEADLOCK) {
            count.deadlocked++;
            count.deadlock = &waiter->error;
        } else if (waiter->hold || rl_code_is_refusal(waiter->error.code)) {
            count.refused++;
        } else {
            count.failed++;
            count.failure = &waiter->error;
        }
    }
    return count;
}

static void start_round(rl_attempt *attempt);
static void judge(red *self);

static bool owner_has_minority(const rl_attempt *attempt) {
    for (size_t at = 0; at < attempt->op.handle->count; at++) {
        const rl_handle *member = attempt->op.handle->members[at];
        rl_owner owner = rl_handle_owner(member, &attempt->demand.options, &attempt->demand.caller);
        const rl_hold *hold = rl_hold_find(member->name, member->kind, &owner, RL_FIND_ALIVE);
        if (hold && !hold->group && !hold->claimed_at)
            return true;
    }
    return false;
}

/* Callers with one owner re-enter each other's minority. Were each to ask again at once, it would never be freed. */
static void await_owner(rl_timer *timer) {
    red *self = RL_CONTAINER(timer, red, attempt.op.timer);
    rl_time now = rl_now(), until = rl_min(self->lost_at + 2 * LONGEST_GRACE, self->attempt.demand.deadline);
    if (now < until && owner_has_minority(&self->attempt))
        rl_timer_set(timer, rl_min(now + FIRST_GRACE, until), await_owner);
    else
        start_round(&self->attempt);
}

static void start_next_round(rl_attempt *attempt) {
    ((red *)attempt)->lost_at = rl_now();
    await_owner(&attempt->op.timer);
}

static void on_timer(rl_timer *timer) {
    judge(RL_CONTAINER(timer, red, attempt.op.timer));
}

static void lose_round(rl_attempt *attempt, const votes *count) {
    size_t members = attempt->op.handle->count, quorum = rl_handle_quorum(attempt->op.handle);
    rl_error error;
    if (count->failure && count->failed > members - quorum) {
        bool closed = count->failure->code == RL_CLOSED;
        rl_fail(&error, closed ? RL_CLOSED : RL_NO_QUORUM, "%zu of %zu servers failed, and %zu must grant: %s",
                count->failed, members, quorum, count->failure->message);
    } else if (count->deadlock && count->deadlocked + count->failed > members - quorum) {
        error = *count->deadlock;
    } else {
        rl_refuse(&error, attempt->demand.once ? RL_BUSY : RL_TIMEOUT);
    }
    rl_attempt_retreat(attempt, &error, start_next_round);
}

/* How long a minority is kept. RL_NEVER in the last round while nobody has refused: the silent ones must decide it. */
static rl_time grace_for(const red *self, const votes *count) {
    if (rl_now() >= self->attempt.demand.deadline)
        return count->refused == 0 ? RL_NEVER : count->prompt ? LAST_GRACE : 0;
    rl_time grace = rl_backoff(FIRST_GRACE, self->rounds - 1, LONGEST_GRACE);
    return grace + self->minority_since % grace;
}

static void judge(red *self) {
    rl_attempt *attempt = &self->attempt;
    size_t members = attempt->op.handle->count, quorum = rl_handle_quorum(attempt->op.handle);
    votes count = count_votes(attempt);
    rl_time now = rl_now();
    rl_error error;
    if (!independent(attempt, &error)) {
        rl_attempt_retreat(attempt, &error, NULL);
    } else if (count.granted >= quorum && count.unidentified && now < attempt->demand.give_up_at) {
        rl_timer_set(&attempt->op.timer, now + IDENTITY_POLL, on_timer);
    } else if (count.granted >= quorum) {
        rl_attempt_win(attempt);
    } else if (count.refused + count.failed + count.deadlocked > members - quorum) {
        lose_round(attempt, &count);
    } else if (count.granted) {
        self->minority_since = self->minority_since ? self->minority_since : now;
        rl_time until = rl_after(self->minority_since, grace_for(self, &count));
        /* Close to the end of the wait a new round could not tell a rival from an outage. */
        if (now < attempt->demand.deadline && until + LAST_GRACE >= attempt->demand.deadline)
            until = attempt->demand.deadline;
        if (now >= until)
            lose_round(attempt, &count);
        else
            rl_timer_set(&attempt->op.timer, until, on_timer);
    }
}

static void on_member_done(void *observer, rl_op *waiter) {
    (void)waiter;
    judge(observer);
}

static void start_round(rl_attempt *attempt) {
    red *self = (red *)attempt;
    self->rounds++;
    self->minority_since = 0;
    for (size_t at = 0; at < attempt->op.handle->count; at++) {
        identify(client_at(attempt, at));
        if (!rl_attempt_ask(attempt, at, RL_NEVER, on_member_done))
            return;
    }
}

static rl_op *contend(rl_handle *handle, const rl_demand *demand) {
    rl_attempt *attempt = rl_attempt_new(sizeof(red), handle, demand);
    if (!attempt)
        return NULL;
    start_round(attempt);
    return &attempt->op;
}

const rl_kind rl_red_lock = {
    .name = "red lock",
    .maker = "red_lock",
    .interface = &rl_lock_interface,
    .grant = RL_GRANTS_HOLD,
    .contend = contend,
    .members = &rl_lock_interface,
    .grouping = RL_MOST_MEMBERS,
    .combine = rl_group_new,
    .is_lock = true,
};
