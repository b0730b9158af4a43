#include "client/inputs.h"

#include "redis/command_keys.h"

#define MANY_KEYS 5

const rl_slice rl_deadline_argument = RL_LITERAL("deadline");

rl_slice rl_number_argument(int64_t number, rl_spelling *space) {
    return rl_decimal((rl_digits *)space->bytes, number);
}

/* An absent key or argument is left out at the end of its list. Before that, the name or "" keeps its position. */
static void add_keys(rl_request *request, const rl_input_list *list, size_t first, const rl_inputs *inputs,
                     bool keep_all) {
    rl_spelling space;
    rl_name *name = inputs->handle->name;
    size_t absent = 0;
    for (size_t at = first; list->keys[at]; at++) {
        const rl_key *key = list->keys[at];
        if (at >= list->required_keys && key->wanted && !key->wanted(inputs)) {
            absent++;
            continue;
        }
        for (; absent; absent--)
            rl_request_key(request, name->entry.key);
        rl_request_key(request, rl_key_spell(key, name, inputs->id, &space));
    }
    for (; keep_all && absent; absent--)
        rl_request_key(request, name->entry.key);
}

static void add_arguments(rl_request *request, const rl_input_list *list, const rl_inputs *inputs, bool keep_all) {
    rl_spelling space;
    size_t absent = 0;
    for (size_t at = 0; list->arguments[at]; at++) {
        rl_slice word = list->arguments[at](inputs, &space);
        if (at >= list->required_arguments && word.size == 0 && !keep_all) {
            absent++;
            continue;
        }
        for (; absent; absent--)
            rl_request_word(request, rl_text(""));
        word.data == rl_deadline_argument.data ? rl_request_deadline(request) : rl_request_word(request, word);
    }
}

/* They come first, so a proxy that routes by the first key runs the script where the caller's data is. */
static void add_command_keys(rl_request *request, const rl_inputs *inputs) {
    rl_command_keys keys = rl_command_keys_of(inputs->command, inputs->command_size);
    for (const rl_slice *key; (key = rl_command_keys_next(&keys));)
        rl_request_key(request, *key);
}

/* Spelling many keys is most of building a request. Those that calls share have no id, so their name remembers them.
 * Returns how many were added. */
static size_t add_remembered_keys(rl_request *request, const rl_own_script *script, rl_name *name) {
    size_t count = script->once.required_keys;
    if (count < MANY_KEYS || !script->each.arguments[0])
        return 0;
    if (name->spelled_for != script) {
        rl_spelling space;
        name->spelled.size = 0;
        name->spelled_for = NULL;
        for (size_t at = 1; at < count; at++) {
            if (script->once.keys[at]->has_id)
                return 0;
            rl_resp_string(&name->spelled, rl_key_spell(script->once.keys[at], name, rl_text(""), &space));
        }
        name->spelled_for = script;
    }
    if (name->spelled.failed)
        return 0;
    rl_buffer_reserve(&request->body, name->spelled.size);
    rl_request_key(request, name->entry.key);
    rl_buffer_append(&request->body, rl_buffer_slice(&name->spelled));
    request->words = request->keys = count;
    return count;
}

rl_request *rl_script_batch(rl_own_script *script, const rl_inputs *inputs, const rl_inputs *items, size_t count) {
    rl_request *request = rl_request_new(&rl_handle_client(inputs->handle)->router, &script->code);
    if (!request)
        return NULL;
    request->slot = inputs->handle->name->slot;
    request->repeatable = true;
    if (inputs->command_size)
        add_command_keys(request, inputs);
    size_t added = request->keys ? 0 : add_remembered_keys(request, script, inputs->handle->name);
    add_keys(request, &script->once, added, inputs, script->open_ended);
    rl_request_end_part(request, RL_SHARED_KEYS);
    for (size_t at = 0; at < count; at++)
        add_keys(request, &script->each, 0, &items[at], true);
    rl_request_end_part(request, RL_OWN_KEYS);
    add_arguments(request, &script->once, inputs, script->open_ended);
    rl_request_end_part(request, RL_SHARED_WORDS);
    for (size_t at = 0; at < count; at++)
        add_arguments(request, &script->each, &items[at], true);
    rl_request_end_part(request, RL_OWN_WORDS);
    for (size_t at = 0; at < inputs->command_size; at++)
        rl_request_word(request, inputs->command[at]);
    return request;
}

rl_request *rl_script_item(rl_own_script *script, const rl_inputs *inputs, unsigned work, unsigned most) {
    rl_request *request = rl_script_batch(script, inputs, inputs, most > 0);
    if (request) {
        request->sharing.work = work;
        request->sharing.most = most;
    }
    return request;
}

rl_request *rl_script_request(rl_own_script *script, const rl_inputs *inputs) {
    return rl_script_batch(script, inputs, NULL, 0);
}
