/* Two RMPP engines. Unless a MAD was damaged, what arrives is what was sent; either way, every
 * transfer ends and nothing is left behind. */
#include "libmadrmpp/rmpp/engine.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_SENDS = 16,
    MAX_BYTES = 1 << 18,
};

struct end {
    struct madrmpp_rmpp *engine;
    struct madrmpp_transfer *sending, *receiving; /* The latest ones, while they last. */
    uint64_t written;
    uint8_t last_mad[MAD_SIZE];
};

static const struct madrmpp_address address = {.qpn = 1, .lid = 1};
static uint8_t message_bytes[MADRMPP_MAX_HEADER_SIZE + MAX_BYTES];
static uint8_t pattern[2 * MAX_BYTES];
static struct end ends[2];
static uint64_t now, sends;
static bool is_damaged, is_answered[MAX_SENDS];

static void open_end(struct end *end, struct input *input)
{
    struct madrmpp_rmpp_options options = madrmpp_rmpp_defaults();
    const uint64_t choices = draw(input, 1);

    options.stream_requests = choices & 1;
    options.device = choices & 2 ? MADRMPP_DEVICE_UMAD : MADRMPP_DEVICE_WIRE;
    options.any_responder = choices & 4;
    if (choices & 8)
        options.window = 1 + draw(input, 2) % RMPP_MAX_WINDOW;
    if (choices & 16)
        options.max_held_bytes = draw(input, 2);
    if (choices & 32)
        options.max_message_bytes = options.max_stream_bytes = draw(input, 2);
    if (choices & 64)
        options.max_transfers = options.max_peer_transfers = 1 + draw(input, 1) % 4;
    *end = (struct end){0};
    ck_assert_int_eq(madrmpp_rmpp_new(&options, &end->engine), 0);
}

static void send_message(struct end *end, struct madrmpp_header header, struct input *input)
{
    const uint64_t choices = draw(input, 1);
    const size_t size = draw(input, 1) << (choices >> 5);
    struct madrmpp_transfer *transfer;

    header.rmpp = !(choices & 16) && mad_rmpp_data_offset(header.mgmt_class);

    const size_t header_size = madrmpp_header_encode(&header, message_bytes);
    const struct madrmpp_message message = {
        .peer = address,
        .mad = message_bytes,
        .length = header.rmpp ? header_size + size : MAD_SIZE,
        .total_bytes = size + draw(input, 1) * 1000,
        .timeout_ms = choices & MADRMPP_SEND_BORROW ? 500 : 0,
        .retries = 1,
        .flags = choices & 15 & ~MADRMPP_SEND_BORROW,
    };

    memcpy(message_bytes + header_size, pattern, message.length - header_size);
    if (madrmpp_rmpp_send(end->engine, &message, &transfer) == 0 && transfer) {
        end->sending = transfer;
        end->written = size;
    }
}

/* The context counts the bytes received. */
static void check_data(const struct madrmpp_event *event)
{
    const uintptr_t received = (uintptr_t)event->context + event->data_length;

    ck_assert(!memcmp(event->data, pattern + (uintptr_t)event->context, event->data_length));
    if (event->type == MADRMPP_EVENT_REQUEST || event->type == MADRMPP_EVENT_RESPONSE)
        ck_assert_uint_eq(received, event->total_bytes);
    madrmpp_transfer_set_context(event->transfer, (void *)received);
}

static bool take_event(struct end *end, struct input *input)
{
    struct madrmpp_event event;

    if (!madrmpp_rmpp_event(end->engine, &event))
        return false;
    if (!is_damaged)
        check_data(&event);
    if (event.type == MADRMPP_EVENT_DATA)
        end->receiving = event.transfer;
    if (event.type > MADRMPP_EVENT_FAILED)
        return true;
    if (end->sending == event.transfer)
        end->sending = NULL;
    if (end->receiving == event.transfer)
        end->receiving = NULL;
    if (event.type == MADRMPP_EVENT_REQUEST) {
        struct madrmpp_header header = madrmpp_header_decode(event.mad);
        const uint64_t choice = draw(input, 1) % 4;

        header.method |= UMAD_METHOD_RESP_MASK;
        if (choice == 1)
            madrmpp_transfer_cancel(event.transfer);
        if (choice == 2)
            madrmpp_transfer_pause(event.transfer, true);
        if (choice == 3 && !is_answered[header.tid % MAX_SENDS]) {
            is_answered[header.tid % MAX_SENDS] = true;
            send_message(end, header, input);
        }
    }
    return true;
}

static bool pull(struct end *end)
{
    struct madrmpp_output output;

    if (!madrmpp_rmpp_output(end->engine, &output, now))
        return false;
    ck_assert_uint_eq(output.length, MAD_SIZE);
    memcpy(end->last_mad, output.mad, MAD_SIZE);
    return true;
}

static void deliver(const struct end *from)
{
    if (wire_get(from->last_mad, MAD_BASE_VERSION))
        madrmpp_rmpp_input(ends[from == ends].engine, &address, from->last_mad, MAD_SIZE, now);
}

static void cancel(struct end *end, struct madrmpp_transfer *transfer)
{
    if (!transfer)
        return;
    madrmpp_transfer_cancel(transfer);
    end->sending = end->sending == transfer ? NULL : end->sending;
    end->receiving = end->receiving == transfer ? NULL : end->receiving;
}

static void write_more(struct end *end, size_t size)
{
    const ptrdiff_t taken = end->sending && end->written < MAX_BYTES
                                ? madrmpp_transfer_write(end->sending, pattern + end->written, size)
                                : 0;

    end->written += taken > 0 ? taken : 0;
}

static void step(struct end *end, unsigned action, struct input *input)
{
    static const uint8_t classes[] = {0x30, 0x03, 0x06, 0x07};
    const uint8_t amount = draw(input, 1);

    if (action == 0 && sends < MAX_SENDS)
        send_message(
            end,
            (struct madrmpp_header){.mgmt_class = classes[amount % 4], .method = 2, .tid = sends++},
            input);
    for (int i = 0; action >= 1 && action <= 3 && i <= amount && pull(end); i++)
        deliver(end);
    if (action == 4)
        pull(end);
    if (action == 5)
        deliver(end);
    if (action == 6) {
        is_damaged = true;
        damage(input, end->last_mad, MADRMPP_MAX_HEADER_SIZE);
        deliver(end);
    }
    if (action == 7 || action == 8)
        take_event(end, input);
    if (action == 9)
        now += (uint64_t)amount * amount * MILLISECOND;
    if (action == 10)
        write_more(end, amount * amount);
    if (action == 11 && end->sending)
        madrmpp_transfer_finish(end->sending);
    if (action == 12 && end->receiving)
        madrmpp_transfer_pause(end->receiving, amount & 1);
    if (action == 13)
        cancel(end, amount & 1 ? end->sending : end->receiving);
    if (action == 14)
        madrmpp_rmpp_undelivered(end->engine, &address, end->last_mad, -ETIMEDOUT + (amount & 1));
    ck_assert_uint_le(end->engine->common.held_bytes, end->engine->common.options.max_held_bytes);
}

/* With its peer gone, an engine comes to rest. Only streams wait for their caller. */
static void close_end(struct end *end, struct input *input)
{
    struct madrmpp_rmpp *engine = end->engine;

    for (uint64_t due = now; due != NEVER; due = madrmpp_rmpp_deadline(engine)) {
        now = due > now ? due : now;
        while (pull(end) || take_event(end, input))
            continue;
    }
    engine_begin_closing(engine);
    while (pull(end))
        continue;
    now += 100 * SECOND;
    ck_assert(!pull(end) && !take_event(end, input));
    ck_assert(TAILQ_EMPTY(&engine->queues[QUEUE_ALL]) && !engine->common.held_bytes);
    madrmpp_rmpp_free(engine);
}

void fuzz(struct input *input)
{
    for (uint64_t i = 0, seed = 1; !now && i < sizeof pattern; i++)
        pattern[i] = next_random(&seed);
    now = SECOND;
    sends = is_damaged = 0;
    memset(is_answered, 0, sizeof is_answered);
    open_end(&ends[0], input);
    open_end(&ends[1], input);
    while (input->left) {
        const unsigned choice = draw(input, 1);

        step(&ends[choice & 1], choice / 2 % 15, input);
    }
    close_end(&ends[0], input);
    close_end(&ends[1], input);
}
