#include <madrmpp/agent.h>

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "libmadrmpp/rmpp/engine.h"
#include "libmadrmpp/shortage.h"
#include "libmadrmpp/umad_address.h"

enum {
    /* MADs read between two turns to send, and turns in one call of process. */
    READ_BATCH = 32,
    BATCHES = 8,
    WRITES_PER_CLOCK_READING = 8,
};

#define LONGEST_PAUSE (100 * MILLISECOND)

struct madrmpp_agent {
    struct madrmpp_rmpp *engine;
    int fd;
    uint32_t id;
    uint32_t tid;
    uint8_t mgmt_class;
    struct ib_user_mad *umad;
    size_t capacity; /* For the MAD after that header. */
};

static int make_room(struct madrmpp_agent *agent, size_t length)
{
    if (length <= agent->capacity)
        return 0;
    if (length > INT_MAX - sizeof *agent->umad)
        return -EMSGSIZE;

    struct ib_user_mad *umad = realloc(agent->umad, sizeof *umad + length);
    if (!umad)
        return -ENOMEM;
    agent->umad = umad;
    agent->capacity = length;
    return 0;
}

static int open_device(const struct madrmpp_port *port)
{
    /* Without this file, libibumad would print a warning. */
    const int abi = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

    if (abi < 0)
        return errno == ENOENT ? MADRMPP_ERR_NO_UMAD : -errno;
    close(abi);
    errno = 0;

    const int fd = umad_open_port(port->device, port->number);
    if (fd >= 0) {
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        return fd;
    }
    if (fd == -ENODEV)
        return shortage_or(MADRMPP_ERR_NO_DEVICE);
    if (fd != -EIO || errno == ENOENT)
        return shortage_or(MADRMPP_ERR_NO_UMAD);
    return errno == EACCES || errno == EPERM ? MADRMPP_ERR_NO_UMAD_ACCESS : -errno;
}

static int register_class(struct madrmpp_agent *agent, const struct madrmpp_agent_options *options)
{
    const bool has_rmpp = mad_rmpp_data_offset(options->mgmt_class);
    struct umad_reg_attr request = {
        .mgmt_class = options->mgmt_class,
        .mgmt_class_version = options->class_version,
        .flags = has_rmpp && !options->kernel_rmpp ? UMAD_USER_RMPP : 0,
        .method_mask = {options->methods[0], options->methods[1]},
        .oui = options->oui,
        .rmpp_version = has_rmpp && options->kernel_rmpp ? UMAD_RMPP_VERSION : 0,
    };
    struct umad_reg_attr as_client = request;
    const int error = umad_register2(agent->fd, &request, &agent->id);

    /* The kernel says EINVAL for every refusal. If it takes the rest, the methods were at fault. */
    memset(as_client.method_mask, 0, sizeof as_client.method_mask);
    if (error == EINVAL && umad_register2(agent->fd, &as_client, &agent->id) == 0)
        return MADRMPP_ERR_CLASS_TAKEN;
    return -error;
}

static int start(struct madrmpp_agent *agent, const struct madrmpp_port *port,
                 const struct madrmpp_agent_options *options)
{
    struct madrmpp_rmpp_options rmpp = options->rmpp ? *options->rmpp : madrmpp_rmpp_defaults();

    rmpp.device = options->kernel_rmpp ? MADRMPP_DEVICE_UMAD_RMPP : MADRMPP_DEVICE_UMAD;
    agent->mgmt_class = options->mgmt_class;
    /* The kernel reuses the top half, and a peer may still remember the last process's TIDs. */
    agent->tid = (uint32_t)(clock_now() / 16);

    int error = madrmpp_rmpp_new(&rmpp, &agent->engine);
    if (error || (error = make_room(agent, MAD_SIZE)))
        return error;
    agent->engine->defers_timers = true;
    agent->fd = open_device(port);
    return agent->fd < 0 ? agent->fd : register_class(agent, options);
}

int madrmpp_agent_open(const struct madrmpp_port *port, const struct madrmpp_agent_options *options,
                       struct madrmpp_agent **agent)
{
    if (!(*agent = calloc(1, sizeof **agent)))
        return -ENOMEM;
    (*agent)->fd = -1;

    const int error = start(*agent, port, options);
    if (error) {
        madrmpp_agent_close(*agent);
        *agent = NULL;
    }
    return error;
}

static int write_once(struct madrmpp_agent *agent, const struct madrmpp_output *output)
{
    const int error = make_room(agent, output->length);

    if (error)
        return error;
    *agent->umad = (struct ib_user_mad){.addr = address_to_umad(output->peer)};
    memcpy(agent->umad->data, output->mad, output->length);
    return umad_send(agent->fd, (int)agent->id, agent->umad, (int)output->length,
                     (int)rmpp_min(INT_MAX, output->timeout_ms),
                     (int)rmpp_min(INT_MAX, output->retries)) < 0
               ? -errno
               : 0;
}

/* Until the adapter has sent our ACK of a request, which takes microseconds, Linux refuses a plain
 * response to that request as a duplicate. */
static int write_mad(struct madrmpp_agent *agent, const struct madrmpp_output *output)
{
    int error = write_once(agent, output);

    for (uint64_t pause = 10 * MICROSECOND;
         error == -EINVAL && pause < LONGEST_PAUSE && mad_is_response(output->mad) &&
         !mad_is_rmpp(output->mad);
         pause *= 2) {
        const struct timespec time = clock_timespec(pause);

        nanosleep(&time, NULL);
        error = write_once(agent, output);
    }
    return error;
}

static void flush(struct madrmpp_agent *agent)
{
    struct madrmpp_output output;
    uint64_t now = clock_now();

    for (unsigned count = 1; madrmpp_rmpp_output(agent->engine, &output, now); count++) {
        const int error = write_mad(agent, &output);

        if (error)
            madrmpp_rmpp_undelivered(agent->engine, output.peer, output.mad, error);
        if (count % WRITES_PER_CLOCK_READING == 0)
            now = clock_now();
    }
}

void madrmpp_agent_close(struct madrmpp_agent *agent)
{
    if (!agent)
        return;
    if (agent->fd >= 0) {
        engine_begin_closing(agent->engine);
        flush(agent);
        umad_close_port(agent->fd);
    }
    madrmpp_rmpp_free(agent->engine);
    free(agent->umad);
    free(agent);
}

uint32_t madrmpp_agent_next_tid(struct madrmpp_agent *agent)
{
    return ++agent->tid;
}

int madrmpp_agent_send(struct madrmpp_agent *agent, const struct madrmpp_message *message,
                       struct madrmpp_transfer **transfer)
{
    struct madrmpp_transfer *made;
    struct madrmpp_output output;

    if (message->length >= MAD_HEADER_SIZE &&
        wire_get(message->mad, MAD_CLASS) != agent->mgmt_class)
        return -EINVAL;
    if (madrmpp_rmpp_deadline(agent->engine) == 0)
        flush(agent);

    int error = madrmpp_rmpp_send(agent->engine, message, &made);
    if (error)
        return error;
    if (transfer)
        *transfer = made;
    /* With no other output waiting, this message's comes first. */
    if (!made && madrmpp_rmpp_output(agent->engine, &output, clock_now()))
        error = write_mad(agent, &output);
    flush(agent);
    return error;
}

int madrmpp_agent_fd(const struct madrmpp_agent *agent)
{
    return agent->fd;
}

int madrmpp_agent_timeout(const struct madrmpp_agent *agent)
{
    if (!TAILQ_EMPTY(&agent->engine->queues[QUEUE_EVENTS]))
        return 0;
    return clock_timeout_ms(clock_now(), madrmpp_rmpp_deadline(agent->engine));
}

/* Returns 0, -EAGAIN if nothing waits, or the device's error. */
static int read_mad(struct madrmpp_agent *agent, uint64_t now)
{
    int length = (int)agent->capacity;

    if (umad_recv(agent->fd, agent->umad, &length, 0) < 0)
        return errno == ENOSPC ? make_room(agent, (size_t)length) : -errno;

    const struct madrmpp_address peer = address_from_umad(&agent->umad->addr);
    if (agent->umad->status)
        madrmpp_rmpp_undelivered(agent->engine, &peer, agent->umad->data,
                                 -(int)agent->umad->status);
    else
        madrmpp_rmpp_input(agent->engine, &peer, agent->umad->data, (size_t)length, now);
    return 0;
}

int madrmpp_agent_process(struct madrmpp_agent *agent)
{
    int error = 0;

    for (int batch = 1; batch <= BATCHES && !error; batch++) {
        const uint64_t now = clock_now();

        for (int i = 0; i < READ_BATCH && !error; i++)
            error = read_mad(agent, now);
        agent->engine->defers_timers = !error && batch < BATCHES;
        flush(agent);
    }
    agent->engine->defers_timers = true;
    return error == -EAGAIN || error == -EINTR ? 0 : error;
}

bool madrmpp_agent_event(struct madrmpp_agent *agent, struct madrmpp_event *event)
{
    return madrmpp_rmpp_event(agent->engine, event);
}

int madrmpp_agent_wait(struct madrmpp_agent *agent, struct madrmpp_transfer *transfer,
                       struct madrmpp_event *event, int timeout_ms)
{
    const uint64_t deadline = clock_deadline(clock_now(), timeout_ms);
    bool expired = false;

    while (!(transfer ? madrmpp_transfer_event(transfer, event)
                      : madrmpp_rmpp_event(agent->engine, event))) {
        struct pollfd device = {.fd = agent->fd, .events = POLLIN};
        const uint64_t wake = clock_earlier(deadline, madrmpp_rmpp_deadline(agent->engine));

        if (expired)
            return -EAGAIN;
        if (wake && poll(&device, 1, clock_timeout_ms(clock_now(), wake)) < 0)
            return -errno;

        const int error = madrmpp_agent_process(agent);
        if (error)
            return error;
        expired = deadline != NEVER && clock_now() >= deadline;
    }
    return 0;
}

int madrmpp_agent_linger(struct madrmpp_agent *agent, int quiet_ms)
{
    const struct madrmpp_rmpp_counters *counters = madrmpp_rmpp_counters(agent->engine);
    struct madrmpp_event event;
    uint64_t repeats;
    int error;

    engine_begin_closing(agent->engine);
    do {
        repeats = counters->duplicates;
        error = madrmpp_agent_wait(agent, NULL, &event, quiet_ms);
    } while (error == -EAGAIN && quiet_ms && counters->duplicates != repeats);
    return error == -EAGAIN ? 0 : error;
}

int madrmpp_agent_call(struct madrmpp_agent *agent, const struct madrmpp_message *message,
                       struct madrmpp_event *event)
{
    struct madrmpp_transfer *transfer;

    if (message->flags & (MADRMPP_SEND_MORE | MADRMPP_SEND_STREAM_RESPONSE))
        return -EINVAL;

    int error = madrmpp_agent_send(agent, message, &transfer);
    if (error)
        return error;
    if (!transfer) {
        *event = (struct madrmpp_event){.type = MADRMPP_EVENT_SENT, .outgoing = true};
        return 0;
    }
    if ((error = madrmpp_agent_wait(agent, transfer, event, -1))) {
        madrmpp_transfer_cancel(transfer);
        return error;
    }
    return event->error;
}

const struct madrmpp_rmpp_counters *madrmpp_agent_counters(const struct madrmpp_agent *agent)
{
    return madrmpp_rmpp_counters(agent->engine);
}
