#include "kinds/lock/export.h"

#include "base/system.h"
#include "hold/ending.h"

#include <errno.h>
#include <stdio.h>

#define SECRET_SIZE 16

/* Shaped like any holder's field: a uuid, a serial, and the kind's suffix. */
rl_exported rl_export_read(const rl_kind *kind, rl_slice ticket) {
    rl_exported exported = {0};
    unsigned char digest[RL_SHA1_SIZE];
    char hex[2 * RL_SHA1_SIZE];
    rl_sha1(ticket, digest);
    rl_hex_encode((rl_slice){(const char *)digest, sizeof digest}, hex);
    (void)snprintf(exported.field, sizeof exported.field, "%.8s-%.4s-%.4s-%.4s-%.12s:0%s", hex, hex + 8, hex + 12,
                   hex + 16, hex + 20, kind->id_suffix ? kind->id_suffix : "");
    rl_slice_cut(&ticket, '-');
    rl_slice_number(rl_slice_cut(&ticket, '-'), &exported.token);
    rl_slice_number(ticket, &exported.period_ms);
    return exported;
}

static bool owner_reads(const rl_hold *hold) {
    const rl_kind *reader = hold->handle->kind->reader;
    const rl_holder *holder = rl_holder_find(hold->handle->name, reader, &hold->owner);
    return holder &&
           (!rl_list_empty(&holder->waiters) || rl_hold_find(hold->handle->name, reader, &hold->owner, RL_FIND_ALIVE));
}

static bool make_ticket(rl_hold *hold, rl_ticket_text *ticket, rl_error *error) {
    const rl_kind *kind = hold->handle->kind;
    char secret[SECRET_SIZE];
    if (!kind->export)
        return rl_fail(error, RL_CONFIG, "only an exclusive lock on one server can be exported, and no %s", kind->name);
    if (kind->reader && owner_reads(hold))
        return rl_fail(error, RL_CONFIG,
                       "this owner also reads or is asking to, and would read beside the next writer");
    if (rl_hold_alive(hold) && (hold->committing || !rl_hold_is_last(hold)))
        return rl_fail(error, RL_CONFIG,
                       "the hold is being committed, or has been re-entered: release the others first");
    if (!rl_random(secret, sizeof secret))
        return rl_fail_errno(error, "cannot draw a ticket", errno);
    rl_hex_encode((rl_slice){secret, sizeof secret}, ticket->text);
    (void)snprintf(ticket->text + 2 * sizeof secret, sizeof ticket->text - 2 * sizeof secret, "-%lld-%lld",
                   (long long)hold->lease->token, (long long)hold->lease->period_ms);
    return true;
}

rl_op *rl_export_start(rl_hold *hold, rl_time span, rl_ticket_text *ticket) {
    const rl_kind *kind = hold->handle->kind;
    rl_error error;
    if (!make_ticket(hold, ticket, &error))
        return rl_op_settled(rl_handle_client(hold->handle), &error);
    rl_exported exported = rl_export_read(kind, rl_text(ticket->text));
    rl_end how = {.by = RL_RELEASED, .script = kind->export, .left_behind = rl_text(exported.field), .ttl = span};
    how.leaves_holder = true;
    return rl_end_hold(hold, &how);
}
