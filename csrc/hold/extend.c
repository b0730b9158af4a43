#include "hold/extend.h"

#include "client/quorum.h"
#include "hold/watchdog.h"

typedef struct extension {
    rl_op op;
    rl_lease *lease;
    rl_time ttl;
} extension;

/* From here on the request can still set the TTL only if a copy is unanswered, and only until its deadline. */
static void stop(rl_op *op) {
    rl_lease *lease = ((extension *)op)->lease;
    if (!op->request)
        return;
    rl_time settled_at = op->request->unanswered ? op->request->deadline + RL_SECOND : rl_now();
    lease->extension.until = rl_max(lease->extension.until, settled_at);
    lease->extension.unanswered--;
}

static void destroy(rl_op *op) {
    rl_lease_unref(((extension *)op)->lease);
}

static void on_answer(void *owner, rl_request *request) {
    extension *self = owner;
    rl_lease *lease = self->lease;
    int kept = rl_renewal_result(request, 0);
    if (kept == 1) {
        lease->goal = request->sent_at + self->ttl;
        rl_lease_confirm(lease, request->sent_at, self->ttl);
    } else if (kept == 0) {
        rl_lease_lose(lease, "Redis no longer shows it");
    }
    if (!rl_lease_notice_loss(lease))
        rl_fail(&self->op.error, RL_LOST, "the hold was lost: %s", lease->loss ? lease->loss : "it was released");
    else if (request->error.code)
        self->op.error = request->error;
    else if (kept < 0)
        rl_fail_reply(&self->op.error, self->op.client);
    rl_op_finish(&self->op);
}

static rl_op *extend_lease(rl_lease *lease, rl_time ttl) {
    static const rl_op_class class = {.stop = stop, .destroy = destroy};
    extension *self = rl_op_new(&class, sizeof *self, rl_handle_client(lease->handle));
    rl_op *op = (rl_op *)self;
    if (!self || !rl_op_admit(op))
        return op;
    self->lease = rl_lease_ref(lease);
    self->ttl = ttl;
    rl_op_send(op, rl_renewal_request(&lease, &ttl, 1, true), on_answer);
    if (op->request)
        rl_lease_expect_ttl(lease, ttl);
    return op;
}

rl_op *rl_extend_start(rl_hold *hold, rl_time ttl) {
    rl_client *client = rl_handle_client(hold->handle);
    rl_hold_notice_loss(hold);
    if (!rl_hold_alive(hold)) {
        rl_error error;
        rl_hold_explain(hold, &error);
        return rl_op_settled(client, &error);
    }
    if (hold->lease)
        return extend_lease(hold->lease, ttl);
    rl_op *members[RL_MAX_MEMBERS];
    for (size_t at = 0; at < hold->handle->count; at++) {
        rl_hold *member = hold->members[at].hold;
        members[at] = member && rl_hold_alive(member) ? rl_extend_start(member, ttl) : rl_member_missing(client);
    }
    return rl_quorum_start(client, members, hold->handle->count, rl_handle_quorum(hold->handle));
}
