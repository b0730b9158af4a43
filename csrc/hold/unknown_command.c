#include "hold/unknown_command.h"

#include "redis/command_keys.h"

typedef struct deferred {
    rl_op op;
    rl_command command; /* its words follow this structure */
    rl_scope *scope;
} deferred;

static void destroy(rl_op *op) {
    deferred *self = (deferred *)op;
    rl_hold_unref(self->command.guard);
    rl_scope_unref(self->scope);
}

static void on_description(void *observer, rl_op *question) {
    deferred *self = observer;
    rl_client *client = self->op.client;
    rl_error *error = &question->error;
    bool refused = !error->passing && (error->code == RL_AUTH || error->code == RL_REDIS);
    if (error->code && !refused) {
        if (error->code == RL_UNKNOWN)
            rl_fail_passing(error, RL_UNAVAILABLE, "redis %s: no answer to COMMAND INFO, so the command was not sent",
                            rl_config_label(&client->settings.config).text);
        rl_op_fail(&self->op, error);
        return;
    }
    client->hides_commands |= refused;
    rl_command_keys_learn(self->command.words[0], rl_reply_at(question->reply, 0));
    rl_op_follow(&self->op, rl_command_start(client, &self->command, self->scope), rl_op_finish_as);
}

static deferred *defer(rl_client *client, const rl_command *command) {
    static const rl_op_class class = {.destroy = destroy, .outlasts_close = true};
    size_t size = sizeof(deferred) + command->count * sizeof(rl_slice);
    for (size_t at = 0; at < command->count; at++)
        size += command->words[at].size;
    deferred *self = rl_op_new(&class, size, client);
    if (!self)
        return NULL;
    rl_slice *words = (rl_slice *)(self + 1);
    char *text = (char *)(words + command->count);
    for (size_t at = 0; at < command->count; at++) {
        words[at] = (rl_slice){text, command->words[at].size};
        text = mempcpy(text, command->words[at].data, words[at].size);
    }
    self->command = *command;
    self->command.words = words;
    rl_hold_ref(command->guard);
    return self;
}

rl_op *rl_command_start_described(rl_client *client, const rl_command *command, rl_scope *scope) {
    if (!command->guard || command->script || command->count == 1 || client->hides_commands ||
        !rl_command_keys_would_learn(command->words[0]))
        return rl_command_start(client, command, scope);
    deferred *self = defer(client, command);
    if (!self)
        return NULL;
    self->scope = rl_scope_ref(scope);
    rl_slice question[] = {rl_text("COMMAND"), rl_text("INFO"), command->words[0]};
    rl_op_follow(&self->op,
                 rl_command_start(client, &(rl_command){.words = question, .count = RL_COUNT(question)}, NULL),
                 on_description);
    return &self->op;
}
