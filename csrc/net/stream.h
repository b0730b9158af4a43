/* One non-blocking connection, plain or TLS: bytes in, bytes out. */
#pragma once

#include "net/lookup.h"
#include "net/loop.h"
#include "net/tls.h"

typedef enum rl_stream_state {
    RL_STREAM_CLOSED,
    RL_STREAM_CONNECTING,
    RL_STREAM_SECURING,
    RL_STREAM_OPEN,
} rl_stream_state;

/* The callbacks may close the stream, but its memory must last until the next task runs. */
typedef struct rl_stream {
    rl_stream_state state;
    rl_watch watch;
    rl_tls *tls;
    rl_buffer output; /* append here, then call rl_stream_send */
    rl_buffer wire;   /* ready for the socket, from `sent` on */
    size_t sent;
    rl_task flush;
    void (*received)(struct rl_stream *stream, rl_slice bytes);
    void (*failed)(struct rl_stream *stream, const rl_error *error);
} rl_stream;

/* Takes over `tls`, which may be NULL. Output written before the stream is open waits for that. */
bool rl_stream_connect(rl_stream *stream, rl_loop *loop, const rl_address *address, rl_tls *tls, rl_error *error);
/* `patient` output may wait for the end of the host's turn. */
void rl_stream_send(rl_stream *stream, bool patient);
void rl_stream_close(rl_stream *stream);
