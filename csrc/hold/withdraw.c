#include "hold/withdraw.h"

#include "hold/inputs.h"

#include "hold/block.lua.h"
#include "hold/forget_presence.lua.h"

/* As long as a queue entry or the record of a take outlives its request. */
#define SHORTEST_EFFORT (10 * RL_SECOND)

typedef struct withdrawal {
    rl_op op;
    rl_lease *lease;
    rl_id successor;
} withdrawal;

/* `field` is NULL for the lease's own. */
static rl_request *request_on(const rl_lease *lease, rl_own_script *script, const char *field) {
    rl_id id;
    rl_inputs inputs = rl_lease_inputs(lease, &id);
    inputs.id = field ? rl_text(field) : inputs.id;
    return rl_script_request(script, &inputs);
}

static rl_request *lasting_request(const rl_lease *lease, const char *field) {
    rl_request *request = request_on(lease, lease->handle->kind->withdraw, field);
    if (request) {
        request->deadline = rl_max(request->deadline + rl_max(lease->ttl, SHORTEST_EFFORT), lease->goal);
        request->gives_back = true;
    }
    return request;
}

/* Now that the holder's own field is gone, no late copy of its last script can make the successor's. */
static void on_withdrawn(void *owner, rl_request *request) {
    withdrawal *self = owner;
    if (self->successor.bytes[0])
        rl_op_send(&self->op, lasting_request(self->lease, self->successor.bytes), rl_op_finish_with);
    else
        rl_op_finish_with(owner, request);
}

static void destroy(rl_op *op) {
    rl_lease_unref(((withdrawal *)op)->lease);
}

void rl_withdraw_again(rl_lease *lease, const char *successor) {
    static const rl_op_class class = {.destroy = destroy, .outlasts_close = true};
    withdrawal *self = rl_op_new(&class, sizeof *self, rl_handle_client(lease->handle));
    if (!self)
        return;
    self->op.when_abandoned = RL_GOES_ON;
    self->lease = rl_lease_ref(lease);
    rl_slice_copy(rl_text(successor), self->successor.bytes, sizeof self->successor.bytes);
    rl_op_send(&self->op, lasting_request(lease, NULL), on_withdrawn);
    rl_op_free(&(rl_op *){&self->op});
}

void rl_withdraw_send(rl_lease *lease) {
    if (lease->state != RL_LEASE_ENDED && lease->handle->kind->grant != RL_GRANTS_PASSAGE)
        rl_withdraw_again(lease, "");
    rl_lease_end(lease);
}

rl_request *rl_withdraw_block_request(const rl_lease *lease) {
    return request_on(lease, &block_script, NULL);
}

void rl_withdraw_presence(const rl_lease *lease) {
    if (rl_has_presence(&(rl_inputs){.lease = lease}))
        rl_op_send_unobserved(rl_handle_client(lease->handle), request_on(lease, &forget_presence_script, NULL));
}
