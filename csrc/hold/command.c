#include "hold/command.h"

#include "hold/ending.h"
#include "hold/guard.h"
#include "redis/catalog.h"

#include "hold/guard.lua.h"

#include <stdlib.h>

#define REFUSAL_WORD "REDLATCH_LOST "
#define REFUSAL_BYTES 8

/* Goes on without its caller once it is sent, since automatic releases wait for its answer. */
typedef struct call {
    rl_op op;
    rl_scope *scope;
    rl_hold *guard;
    enum { KEEPS, RELEASES_AFTER, RELEASES_ITSELF } commit;
    char refusal[sizeof REFUSAL_WORD + (size_t)2 * REFUSAL_BYTES];
} call;

rl_script *rl_guarded_script(rl_slice source) {
    return rl_script_foreign(guard_script.code.source, source);
}

static void keep_outcome(rl_hold *hold, const rl_op *op) {
    rl_digits digits;
    bool is_number = rl_reply_is(op->reply, REDIS_REPLY_INTEGER);
    rl_slice text = is_number ? rl_decimal(&digits, op->reply->integer) : rl_reply_text(op->reply);
    if (!(hold->kept = malloc(sizeof *hold->kept + text.size)))
        return;
    *hold->kept = (rl_kept){op->error, text.size};
    rl_append(hold->kept->bytes, text);
}

static void end_commit(const call *self, bool in_doubt) {
    bool ran = self->op.reply;
    self->guard->committing = false;
    if (!ran && !in_doubt) {
        rl_hold_notice_loss(self->guard);
        rl_announce_proof();
        return;
    }
    if (self->guard->handle->kind->store)
        keep_outcome(self->guard, &self->op);
    bool released = ran && self->commit == RELEASES_ITSELF;
    rl_end_hold(self->guard,
                &(rl_end){.by = RL_RELEASED, .manner = released ? RL_LEAVES_REDIS : RL_TELLS_REDIS, .just_seen = ran});
}

static void count_answer(rl_commands *commands, bool in_doubt) {
    RL_ASSERT(commands->unanswered);
    commands->unanswered--;
    commands->doubt_at = in_doubt ? rl_now() : commands->doubt_at;
}

static void stop(rl_op *op) {
    call *self = (call *)op;
    if (!op->request)
        return;
    bool in_doubt = op->request->unanswered || op->error.code == RL_UNREPLICATED;
    if (self->guard && self->guard->lease)
        count_answer(&self->guard->lease->commands, in_doubt);
    if (self->scope)
        count_answer(&self->scope->commands, in_doubt);
    if (self->guard && self->commit)
        end_commit(self, in_doubt);
    if (self->scope)
        rl_scope_release_due(self->scope);
}

static void destroy(rl_op *op) {
    rl_scope_unref(((call *)op)->scope);
    rl_hold_unref(((call *)op)->guard);
}

static void on_answer(void *owner, rl_request *request) {
    call *self = owner;
    if (self->guard && rl_reply_is(request->reply, REDIS_REPLY_STATUS) &&
        rl_slice_is(rl_reply_text(request->reply), self->refusal)) {
        rl_reply_free(request->reply);
        request->reply = NULL;
        self->guard->committing &= !self->commit;
        if (self->guard->lease)
            rl_lease_lose(self->guard->lease, "Redis no longer shows it");
        rl_hold_lose(self->guard, "Redis no longer shows it");
        rl_fail(&request->error, RL_LOST, "the hold was lost: Redis no longer shows it");
    }
    rl_op_finish_with(owner, request);
}

static rl_script *script_for(const rl_command *command) {
    static rl_script *guarded_call;
    if (command->script || !command->guard)
        return command->script;
    if (!guarded_call)
        guarded_call = rl_script_new(guard_script.code.source, rl_text("return redis.pcall(unpack(ARGV))"));
    return guarded_call;
}

static rl_command_keys keys_of(const rl_command *command) {
    if (command->script)
        return (rl_command_keys){command->words, {{0, command->keys, 1}}};
    return rl_command_keys_of(command->words, command->count);
}

static int slot_for(const rl_client *client, const rl_command *command) {
    if (!rl_router_sharded(&client->router))
        return RL_ANY_SLOT;
    rl_command_keys keys = keys_of(command);
    const rl_slice *first = rl_command_keys_next(&keys);
    if (!command->script && command->count > 1 && rl_slice_is_nocase(command->words[0], "SPUBLISH"))
        first = &command->words[1];
    return first ? rl_slot_of(*first) : RL_ANY_SLOT;
}

static bool check_guard(rl_guard *guard, const rl_client *client, const rl_command *command, rl_error *error) {
    rl_command_keys keys = keys_of(command);
    return rl_guard_open(guard, command->guard, client, error) && rl_guard_check_slots(guard, keys, error) &&
           (command->script || rl_guard_check_own_keys(guard, keys, error));
}

/* The caller's keys come first, so a proxy that routes by the first key checks the hold where the data is. */
static void write_script_call(rl_request *request, const rl_command *command, const rl_guard *guard, rl_slice refusal) {
    rl_command_keys keys = keys_of(command);
    for (const rl_slice *key; (key = rl_command_keys_next(&keys));)
        rl_request_key(request, *key);
    if (guard)
        rl_guard_write_keys(guard, request);
    for (size_t at = command->keys; at < command->count; at++)
        rl_request_word(request, command->words[at]);
    if (guard)
        rl_guard_write_arguments(guard, request, refusal);
}

/* The command, the release and the hand-off in one script. */
static rl_request *build_commit(const rl_command *command, const char *refusal) {
    rl_id id;
    rl_inputs inputs = rl_lease_inputs(command->guard->lease, &id);
    inputs.action = refusal;
    inputs.command = command->words;
    inputs.command_size = command->count;
    rl_request *request = rl_script_request(inputs.handle->kind->commit, &inputs);
    if (request)
        request->repeatable = false;
    return request;
}

static rl_request *build(rl_client *client, const rl_command *command, call *sent, rl_error *error) {
    rl_guard guard;
    rl_hold *hold = command->guard;
    if (hold && !check_guard(&guard, client, command, error))
        return NULL;
    if (hold && command->commits)
        sent->commit = rl_hold_is_last(hold) && !rl_end_will_pass(hold) ? RELEASES_ITSELF : RELEASES_AFTER;
    if (hold && sent->commit == RELEASES_ITSELF)
        return build_commit(command, sent->refusal);
    rl_script *script = script_for(command);
    rl_request *request = script || !command->guard ? rl_request_new(&client->router, script) : NULL;
    if (!request)
        return NULL;
    request->pinned = command->node;
    request->slot = slot_for(client, command);
    request->foreign = command->script || rl_catalog_runs_code(command->words[0]);
    if (script)
        write_script_call(request, command, command->guard ? &guard : NULL, rl_text(sent->refusal));
    for (size_t at = 0; !script && at < command->count; at++)
        rl_request_word(request, command->words[at]);
    return request;
}

/* `unreplicated` says that the command ran, so the guard's refusal waits for no replica. */
static bool has_run(const redisReply *reply) {
    return reply->type != REDIS_REPLY_STATUS || !rl_slice_starts(rl_reply_text(reply), REFUSAL_WORD);
}

static void launch(call *self, const rl_command *command, rl_scope *scope) {
    rl_client *client = self->op.client;
    /* Random, and hidden from the caller's script, so that no reply of its own can be taken for the guard's. */
    rl_hex_encode((rl_slice){(const char *)client->random + sizeof client->random - REFUSAL_BYTES, REFUSAL_BYTES},
                  stpcpy(self->refusal, REFUSAL_WORD));
    rl_request *request = build(client, command, self, &self->op.error);
    if (request && command->guard && client->settings.config.confirm_all)
        request->needs_replicas = has_run;
    self->op.error.code ? rl_op_finish(&self->op) : rl_op_send(&self->op, request, on_answer);
    if (!request)
        return;
    self->op.when_abandoned = RL_GOES_ON_IF_SENT;
    if ((self->scope = rl_scope_ref(scope)))
        scope->commands.unanswered++;
    if ((self->guard = rl_hold_ref(command->guard)) && self->guard->lease)
        self->guard->lease->commands.unanswered++;
    if (self->guard && self->commit) {
        self->guard->committing = true;
        rl_hold_tell_watchers(self->guard);
    }
}

rl_op *rl_command_start(rl_client *client, const rl_command *command, rl_scope *scope) {
    static const rl_op_class class = {.stop = stop, .destroy = destroy, .outlasts_close = true};
    call *self = rl_op_new(&class, sizeof *self, client);
    if (!self)
        return NULL;
    self->op.unlimited = command->commits || command->unlimited;
    if (command->guard)
        rl_hold_notice_loss(command->guard);
    if (command->guard && !rl_hold_alive(command->guard)) {
        rl_hold_explain_loss(command->guard, &self->op.error);
        rl_op_finish(&self->op);
    } else if (command->guard && command->commits && command->guard->committing) {
        rl_fail(&self->op.error, RL_NOT_OWNER, "the hold is being committed already");
        rl_op_finish(&self->op);
    } else if (rl_op_admit(&self->op)) {
        launch(self, command, scope);
    }
    return &self->op;
}
