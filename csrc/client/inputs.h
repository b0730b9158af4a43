/* How a script gets its keys and arguments by name, and the names that every script may use.
 *
 * For KEY.queue, embed.lua refers to an rl_key called key_queue, and for ARG.lease to a function called argument_lease.
 * So a name that is not declared where the script is included fails the build. docs/architecture.md has the forms. */
#pragma once

#include "client/handle.h"

/* What a request's keys and arguments are worked out from. */
struct rl_inputs {
    const rl_handle *handle;
    rl_slice id;
    const char *action;
    const rl_method *method; /* may be NULL */
    const rl_value *values;  /* the caller's arguments, by slot */
    const struct rl_lease *lease;
    const struct rl_waiter *waiter;
    const rl_slice *command; /* the caller's own */
    size_t command_size;
    rl_time ttl;   /* to set */
    int place;     /* in the queue: an rl_place */
    bool exact;    /* the TTL may also shrink */
    bool in_doubt; /* another copy of this request is unanswered */
};

typedef rl_slice (*rl_argument)(const rl_inputs *inputs, rl_spelling *space);

/* Both lists end with NULL. From the given counts on, entries are optional. */
typedef struct rl_input_list {
    const rl_key *const *keys;
    const rl_argument *arguments;
    size_t required_keys, required_arguments;
} rl_input_list;

struct rl_own_script {
    rl_script code;
    rl_input_list once, each; /* for the request, and for each of its items */
    bool open_ended;          /* items or the caller's command follow, so no position may be left out */
};

/* A repeatable request, not yet submitted. NULL without memory. */
rl_request *rl_script_request(rl_own_script *script, const rl_inputs *inputs);
/* The same, as the one item of a script that it shares with others, up to `most` work, unless that is 0. */
rl_request *rl_script_item(rl_own_script *script, const rl_inputs *inputs, unsigned work, unsigned most);
rl_request *rl_script_batch(rl_own_script *script, const rl_inputs *inputs, const rl_inputs *items, size_t count);

/* Stands for the request's deadline by Redis's clock, which is known only when it is sent. */
extern const rl_slice rl_deadline_argument;
rl_slice rl_number_argument(int64_t number, rl_spelling *space);

/* `value` is an expression over `inputs` and `space`. An empty one reads as absent in MAYBE_ARG. */
#define RL_ARGUMENT(name, value)                                                                                       \
    static inline rl_slice argument_##name(const rl_inputs *inputs, rl_spelling *space) {                              \
        (void)inputs, (void)space;                                                                                     \
        return value;                                                                                                  \
    }
#define RL_NUMBER(value) rl_number_argument(value, space)
#define RL_FLAG(value) ((value) ? rl_text("1") : rl_text(""))

static const rl_key key_name = {.form = RL_KEY_NAME};
/* The outcome of the request with this id, or that it is blocked. */
static const rl_key key_record = {RL_OWN("request"), .has_id = true};

static inline bool rl_is_sharded(const rl_inputs *inputs) {
    return rl_router_sharded(&rl_handle_client(inputs->handle)->router);
}

/* Never exists, so a script that names it does not start while its slot migrates. Redis would stop it halfway there,
 * at the first key that it had emptied. embed.lua gives it to every script that can empty one. */
static const rl_key key_absent = {RL_OWN("absent"), .wanted = rl_is_sharded};

RL_ARGUMENT(deadline, rl_deadline_argument)
RL_ARGUMENT(id, inputs->id)
RL_ARGUMENT(action, rl_text(inputs->action))
RL_ARGUMENT(amount, RL_NUMBER(inputs->values[RL_COUNT_SLOT].number))
RL_ARGUMENT(in_doubt, RL_FLAG(inputs->in_doubt))
RL_ARGUMENT(channel, rl_key_spell(inputs->handle->kind->channel, inputs->handle->name, inputs->id, space))
RL_ARGUMENT(sharded, RL_FLAG(rl_is_sharded(inputs)))
