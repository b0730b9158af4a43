/* What a client remembers of the changes to stocks that it has seen confirmed, so that Redis can be asked whether it
 * still has them.
 *
 * A mark is "<lineage>.<the change's number>". A later change in one lineage vouches for an earlier one. One in another
 * lineage does so only if its own request showed the earlier mark, so a stock can have several for a moment. */
#pragma once

#include "client/handle.h"

#define RL_MARKS_SIZE 256

/* Notes among a call's values that it will show all that is remembered by now. */
void rl_marks_prepare(const rl_handle *handle, rl_value *values);
/* The stock's marks, with commas between. `space` has room for RL_MARKS_SIZE bytes. */
rl_slice rl_marks_spell(const rl_handle *stock, char *space);
/* Remembers the mark that answered a call with these values. Ignores text that is no mark. */
void rl_marks_note(const rl_handle *stock, rl_slice mark, const rl_value *values);
void rl_marks_forget(const rl_handle *stock);

/* Of stock.c: a call that only shows the marks. */
rl_op *rl_stock_show_marks(rl_handle *stock);
extern const rl_kind rl_stock;
