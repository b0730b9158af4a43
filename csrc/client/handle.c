#include "client/handle.h"

#include "client/inputs.h"

#include <stdlib.h>

rl_handle *rl_handle_new(rl_client *client, const rl_kind *kind, rl_slice name, const rl_options *options,
                         size_t count) {
    rl_handle *handle = rl_allocate(sizeof *handle + 2 * count * sizeof(rl_handle *));
    if (!handle || !(handle->name = rl_name_get(client, name))) {
        free(handle);
        return NULL;
    }
    handle->refs = 1;
    handle->kind = kind;
    handle->count = count;
    handle->options = count ? *options : rl_options_over(*options, &client->settings.options);
    return handle;
}

rl_handle *rl_handle_ref(rl_handle *handle) {
    handle->refs++;
    return handle;
}

void rl_handle_unref(rl_handle *handle) {
    if (!handle || --handle->refs)
        return;
    for (size_t at = 0; at < handle->count; at++)
        rl_handle_unref(handle->members[at]);
    rl_name_unref(handle->name);
    rl_buffer_free(&handle->setting_text);
    free(handle);
}

rl_owner rl_handle_owner(const rl_handle *handle, const rl_options *options, const rl_owner *caller) {
    if (options->owner.kind)
        return options->owner;
    return handle->options.owner.kind ? handle->options.owner : *caller;
}

static bool needs_tagged_keys(const rl_handle *handle) {
    for (const rl_key *const *key = handle->kind->keys; key && *key; key++)
        if ((*key)->form == RL_KEY_TAGGED && (!(*key)->wanted || (*key)->wanted(&(rl_inputs){.handle = handle})))
            return true;
    return false;
}

bool rl_handle_admit(const rl_handle *handle, rl_op *op) {
    if (!handle->name->scattered || !rl_router_sharded(&op->client->router) || !needs_tagged_keys(handle))
        return rl_op_admit(op);
    rl_fail(&op->error, RL_CONFIG,
            "the name has braces that form no hash tag, so on a cluster Redisson's keys for this %s fall in different "
            "slots: use a {tag} or no braces",
            handle->settings[RL_FENCED] ? "fenced lock" : handle->kind->name);
    rl_op_finish(op);
    return false;
}

uint64_t rl_handle_next_serial(const rl_handle *handle) {
    return ++rl_handle_client(handle)->serial;
}

rl_slice rl_handle_spell_text_id(const rl_handle *handle, uint64_t serial, rl_id *space) {
    rl_digits digits;
    char *end =
        rl_append(rl_append(space->bytes, (rl_slice){rl_handle_client(handle)->uuid, RL_UUID_SIZE}), rl_text(":"));
    end = rl_append(end, rl_decimal(&digits, (int64_t)serial));
    end = handle->kind->id_suffix ? rl_append(end, rl_text(handle->kind->id_suffix)) : end;
    return (rl_slice){space->bytes, (size_t)(end - space->bytes)};
}

rl_slice rl_handle_spell_id(const rl_handle *handle, uint64_t serial, rl_id *space) {
    if (!handle->kind->permit_ids)
        return rl_handle_spell_text_id(handle, serial, space);
    char *end =
        rl_append(space->bytes, (rl_slice){(const char *)rl_handle_client(handle)->random, RL_PERMIT_ID_SIZE - 5});
    for (int shift = 32; shift >= 0; shift -= 8)
        *end++ = (char)(serial >> shift);
    return (rl_slice){space->bytes, RL_PERMIT_ID_SIZE};
}

size_t rl_handle_quorum(const rl_handle *group) {
    return group->kind->grouping == RL_MOST_MEMBERS ? group->count / 2 + 1 : group->count;
}

bool rl_fail_reply(rl_error *error, const rl_client *client) {
    return rl_fail(error, RL_REDIS, "redis %s: unexpected reply", rl_config_label(&client->settings.config).text);
}
