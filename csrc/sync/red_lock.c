/* A majority of locks on independent servers.
 *
 * A round bids on all of them at once and ends at the first majority, so a frozen server is not waited for. A bidder
 * left with a minority gives it back after a random while and queues again, which is what ends a split vote. */
#include "sync/fanout.h"
#include "sync/group.h"

#define FIRST_GRACE (8 * RL_MS)
#define LONGEST_GRACE (500 * RL_MS)
#define LAST_GRACE (250 * RL_MS) /* when no round will follow */
#define IDENTITY_GRACE (50 * RL_MS)
#define IDENTITY_POLL RL_MS

typedef struct red {
    rl_contest contest;
    unsigned rounds;
    rl_time minority_since;
} red;

typedef struct votes {
    size_t granted, refused, failed, deadlocked, unidentified, prompt;
    const rl_error *failure, *deadlock;
} votes;

static rl_client *client_at(const rl_contest *contest, size_t index) {
    return rl_handle_client(contest->handle->members[index]);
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

static bool independent(const rl_contest *contest, rl_error *error) {
    for (size_t at = 0; at < contest->handle->count; at++) {
        const rl_client *one = client_at(contest, at);
        for (size_t earlier = 0; one->identity[0] && earlier < at; earlier++) {
            const rl_client *other = client_at(contest, earlier);
            if (strcmp(one->identity, other->identity) == 0)
                return rl_fail(error, RL_CONFIG, "two members of the red lock are on the same server: %s and %s",
                               rl_config_label(&other->settings.config).text,
                               rl_config_label(&one->settings.config).text);
        }
    }
    return true;
}

static votes count_votes(const rl_contest *contest) {
    votes count = {0};
    for (size_t at = 0; at < contest->handle->count; at++) {
        const rl_op *bid = contest->bids[at];
        const rl_client *client = bid->client;
        if (client->identity_request && (bid->hold || rl_now() - client->identity_first_asked < IDENTITY_GRACE))
            count.unidentified++;
        if (!bid->done) {
            count.prompt += !rl_client_lags(client);
        } else if (bid->hold && rl_hold_valid_until(bid->hold)) {
            count.granted++;
        } else if (bid->error.code == RL_DEADLOCK) {
            count.deadlocked++;
            count.deadlock = &bid->error;
        } else if (bid->hold || rl_code_is_refusal(bid->error.code)) {
            count.refused++;
        } else {
            count.failed++;
            count.failure = &bid->error;
        }
    }
    return count;
}

static void start_round(rl_contest *contest);
static void judge(red *self);

static void on_timer(rl_timer *timer) {
    judge(RL_CONTAINER(timer, red, contest.op.timer));
}

static void lose_round(rl_contest *contest, const votes *count) {
    size_t members = contest->handle->count, quorum = rl_handle_quorum(contest->handle);
    rl_error error;
    if (count->failure && count->failed > members - quorum) {
        bool closed = count->failure->code == RL_CLOSED;
        rl_fail(&error, closed ? RL_CLOSED : RL_NO_QUORUM, "%zu of %zu servers failed, and %zu must grant: %s",
                count->failed, members, quorum, count->failure->message);
    } else if (count->deadlock && count->deadlocked + count->failed > members - quorum) {
        error = *count->deadlock;
    } else {
        rl_refuse(&error, contest->demand.once ? RL_BUSY : RL_TIMEOUT);
    }
    rl_contest_retreat(contest, &error, start_round);
}

/* How long a minority is kept. RL_NEVER in the last round while nobody has refused: the silent ones must decide it. */
static rl_time grace_for(const red *self, const votes *count) {
    if (rl_now() >= self->contest.demand.deadline)
        return count->refused == 0 ? RL_NEVER : count->prompt ? LAST_GRACE : 0;
    rl_time grace = rl_backoff(FIRST_GRACE, self->rounds - 1, LONGEST_GRACE);
    return grace + self->minority_since % grace;
}

static void judge(red *self) {
    rl_contest *contest = &self->contest;
    size_t members = contest->handle->count, quorum = rl_handle_quorum(contest->handle);
    votes count = count_votes(contest);
    rl_time now = rl_now();
    rl_error error;
    if (!independent(contest, &error)) {
        rl_contest_retreat(contest, &error, NULL);
    } else if (count.granted >= quorum && count.unidentified && now < contest->demand.give_up_at) {
        rl_timer_set(&contest->op.timer, now + IDENTITY_POLL, on_timer);
    } else if (count.granted >= quorum) {
        rl_contest_win(contest);
    } else if (count.refused + count.failed + count.deadlocked > members - quorum) {
        lose_round(contest, &count);
    } else if (count.granted) {
        self->minority_since = self->minority_since ? self->minority_since : now;
        rl_time until = rl_after(self->minority_since, grace_for(self, &count));
        /* Close to the end of the wait a new round could not tell a rival from an outage. */
        if (now < contest->demand.deadline && until + LAST_GRACE >= contest->demand.deadline)
            until = contest->demand.deadline;
        if (now >= until)
            lose_round(contest, &count);
        else
            rl_timer_set(&contest->op.timer, until, on_timer);
    }
}

static void on_member_done(void *observer, rl_op *bid) {
    (void)bid;
    judge(observer);
}

static void start_round(rl_contest *contest) {
    red *self = (red *)contest;
    self->rounds++;
    self->minority_since = 0;
    for (size_t at = 0; at < contest->handle->count; at++) {
        identify(client_at(contest, at));
        if (!rl_contest_bid(contest, at, RL_NEVER, on_member_done))
            return;
    }
}

static rl_op *contend(rl_handle *handle, const rl_demand *demand) {
    rl_contest *contest = rl_contest_new(sizeof(red), handle, demand);
    if (!contest)
        return NULL;
    start_round(contest);
    return &contest->op;
}

const rl_kind rl_red_lock = {.name = "red lock", .contend = contend, .is_lock = true};
