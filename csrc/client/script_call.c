#include "client/script_call.h"

typedef struct script_call {
    rl_op op;
    rl_own_script *script;
    rl_effect effect;
    rl_inputs inputs;
    rl_id id;
} script_call;

bool rl_script_refused(const redisReply *reply, const rl_client *client, rl_error *error) {
    if (!rl_reply_is(reply, REDIS_REPLY_STATUS))
        return false;
    rl_slice rest = rl_reply_text(reply);
    rl_code code = rl_code_named(rl_slice_cut(&rest, ' '));
    rl_slice after_position = rest;
    int64_t position = 0;
    if (rl_slice_number(rl_slice_cut(&after_position, ' '), &position))
        rest = after_position;
    if (rl_code_is_refusal(code))
        rl_refuse(error, code);
    else if (code && rest.size)
        rl_fail(error, code, "%s", rest.data);
    else
        rl_fail_reply(error, client);
    error->detail = position ? RL_DETAIL_POSITION : RL_DETAIL_NONE;
    error->number = position;
    return true;
}

static bool is_no_refusal(const redisReply *reply) {
    return reply->type != REDIS_REPLY_STATUS;
}

static rl_request *build(const script_call *self) {
    const rl_handle *handle = self->inputs.handle;
    rl_inputs items[RL_MAX_MEMBERS];
    for (size_t at = 0; at < handle->count; at++) {
        items[at] = self->inputs;
        items[at].handle = rl_handle_given_member(handle, at);
    }
    const rl_method *method = self->inputs.method ? self->inputs.method : &(const rl_method){0};
    unsigned work = method->work ? method->work(self->inputs.values) : 1;
    rl_request *request = handle->count ? rl_script_batch(self->script, &self->inputs, items, handle->count)
                                        : rl_script_item(self->script, &self->inputs, work, method->batch);
    if (request) {
        request->sharing.reads_value = method->reads_value;
        request->takes = method->takes ? handle->kind->keeping : RL_NEED_NOT_BE_KEPT;
        request->harmless = self->effect == RL_READS;
        request->gives_back = self->effect == RL_RETURNS;
        bool confirmed = self->effect == RL_ORDERS || (!request->harmless && request->router->config->confirm_all);
        request->needs_replicas = method->needs_replicas ? method->needs_replicas : confirmed ? is_no_refusal : NULL;
    }
    return request;
}

static void on_answer(void *owner, rl_request *request) {
    script_call *self = owner;
    bool refused = rl_script_refused(request->reply, self->op.client, &request->error);
    /* A copy that is still on its way could place the order after the caller was told no, or undo a later call. */
    bool must_bar = self->effect == RL_REPEATS ? request->reply != NULL : refused && self->effect == RL_ORDERS;
    if (must_bar && request->unanswered && !self->inputs.in_doubt) {
        self->inputs.in_doubt = true;
        rl_request *barring = rl_request_succeed(build(self), request);
        if (barring) {
            rl_op_send(&self->op, barring, on_answer);
            return;
        }
        rl_fail(&request->error, RL_UNKNOWN, "out of memory");
    }
    rl_op_finish_with(owner, request);
}

rl_op *rl_script_call_start(rl_own_script *script, rl_effect effect, const rl_inputs *inputs) {
    static const rl_op_class class = {.outlasts_close = true};
    const rl_handle *handle = inputs->handle;
    script_call *self = rl_op_new(&class, sizeof *self, rl_handle_client(handle));
    rl_op *op = (rl_op *)self;
    if (!self)
        return NULL;
    self->script = script;
    self->effect = effect;
    op->unlimited = effect == RL_RETURNS;
    op->when_abandoned = effect == RL_RETURNS ? RL_GOES_ON : RL_STOPS;
    if (!rl_handle_admit(handle, op))
        return op;
    self->inputs = *inputs;
    self->inputs.id = rl_handle_spell_id(handle, rl_handle_next_serial(handle), &self->id);
    rl_op_send(op, build(self), on_answer);
    return op;
}

rl_op *rl_method_start(rl_handle *handle, const rl_method *method, const rl_value *values) {
    rl_inputs inputs = {.handle = handle, .action = method->name, .method = method, .values = values};
    return rl_script_call_start(method->script, method->effect, &inputs);
}
