#include "client/configure.h"

typedef struct trial {
    rl_op op;
    rl_config before, after;
    rl_router router;
} trial;

static void stop(rl_op *op) {
    rl_router_close(&((trial *)op)->router);
}

static bool copy_if_changed(void *target, const void *before, const void *after, size_t size) {
    bool changed = memcmp(before, after, size) != 0;
    if (changed)
        memcpy(target, after, size);
    return changed;
}

static void apply(const trial *self) {
    rl_client *client = self->op.client;
    rl_config *config = &client->settings.config;
    const rl_config *before = &self->before, *after = &self->after;
    copy_if_changed(&config->credentials, &before->credentials, &after->credentials, sizeof(rl_credentials));
    copy_if_changed(&config->sentinel_credentials, &before->sentinel_credentials, &after->sentinel_credentials,
                    sizeof(rl_credentials));
    if (copy_if_changed(&config->tls_options, &before->tls_options, &after->tls_options, sizeof(rl_tls_options)))
        rl_tls_files_close(&client->router.tls);
    config->tls |= after->tls;
    /* The old user is likely to be deleted next, or the old token to run out, and Redis then drops its connections. */
    rl_router_start_afresh(&client->router);
}

/* A user that may not PING has logged in all the same. */
static void on_answer(void *owner, rl_request *request) {
    trial *self = owner;
    if (request->ran)
        apply(self);
    else
        self->op.error = request->error;
    rl_op_finish(&self->op);
}

rl_op *rl_configure_start(rl_client *client, const rl_config *before, const rl_config *after) {
    static const rl_op_class class = {.stop = stop};
    trial *self = rl_op_new(&class, sizeof *self, client);
    rl_op *op = (rl_op *)self;
    if (!self)
        return NULL;
    op->unlimited = true; /* the old credentials may be why so much is pending */
    if (!rl_op_admit(op))
        return op;
    self->before = *before;
    self->after = *after;
    self->router = (rl_router){.config = &self->after, .loop = client->router.loop};
    rl_request *ping = rl_router_open(&self->router, &op->error) ? rl_request_new(&self->router, NULL) : NULL;
    rl_request_word(ping, rl_text("PING"));
    if (ping)
        ping->repeatable = ping->harmless = true;
    rl_op_send(op, ping, on_answer);
    return op;
}
