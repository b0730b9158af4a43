/* Moving a lock to another process. While it travels, its field is a digest of the ticket, so it gives nothing away. */
#pragma once

#include "hold/hold.h"

#define RL_LONGEST_EXPORT (INT64_C(7) * 24 * 3600 * RL_SECOND)

/* "<32 random hexadecimal digits>-<token>-<period>" */
typedef struct rl_ticket_text {
    char text[80];
} rl_ticket_text;

/* The ticket is good if the operation succeeds. */
rl_op *rl_export_start(rl_hold *hold, rl_time span, rl_ticket_text *ticket);
rl_exported rl_export_read(const rl_kind *kind, rl_slice ticket);
