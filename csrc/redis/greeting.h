/* What every new link sends before it carries work: credentials, database, and questions about role and clock. */
#pragma once

#include "redis/link.h"

/* Ends by admitting the link to its lane, or by closing it. */
bool rl_greeting_send(rl_link *link, rl_error *error);
/* For every answer that may be a greeting's last. Does nothing on a link that is past its greeting. */
void rl_greeting_end_if_answered(rl_link *link);
/* Adds the likely cause to the error of a link that failed in its greeting. */
void rl_greeting_explain(const rl_link *link, rl_error *error);
bool rl_greeting_parse_time(const redisReply *reply, rl_time *time);
