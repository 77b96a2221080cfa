/* With no argument, answers each request of a vendor class with the request's own data.
 * With a LID and some text, is the client.
 *
 *     cc echo.c $(pkg-config --cflags --libs libmadrmpp) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <madrmpp/agent.h>

enum {
    CLASS = 0x30,
    OUI = 0x001405,
    GET = 0x01,
    RESPONSE = 0x80,
};

static int send_data(struct madrmpp_agent *agent, struct madrmpp_message message,
                     const struct madrmpp_header *header, const void *data, size_t size)
{
    uint8_t *mad = malloc(MADRMPP_MAX_HEADER_SIZE + size);

    if (!mad)
        return -ENOMEM;
    message.mad = mad;
    message.length = madrmpp_header_encode(header, mad);
    memcpy(mad + message.length, data, size);
    message.length += size;

    const int error = madrmpp_agent_send(agent, &message, NULL);
    free(mad);
    return error;
}

static int serve(struct madrmpp_agent *agent)
{
    struct madrmpp_event event;
    int error;

    while (!(error = madrmpp_agent_wait(agent, NULL, &event, -1))) {
        if (event.type != MADRMPP_EVENT_REQUEST)
            continue;

        struct madrmpp_header header = madrmpp_header_decode(event.mad);
        header.method |= RESPONSE;
        error = send_data(agent, (struct madrmpp_message){.peer = event.peer}, &header, event.data,
                          event.data_length);
        if (error)
            fprintf(stderr, "echo: %s\n", madrmpp_strerror(error));
    }
    return error;
}

static int ask(struct madrmpp_agent *agent, struct madrmpp_address peer, const char *text)
{
    const struct madrmpp_header header = {
        .mgmt_class = CLASS,
        .class_version = 1,
        .method = GET,
        .rmpp = true,
        .oui = OUI,
        .tid = madrmpp_agent_next_tid(agent),
    };
    const struct madrmpp_message request = {.peer = peer, .timeout_ms = 2000};
    struct madrmpp_event event;
    int error = send_data(agent, request, &header, text, strlen(text));

    if (error || (error = madrmpp_agent_wait(agent, NULL, &event, -1)) || (error = event.error))
        return error;
    printf("%.*s\n", (int)event.data_length, (const char *)event.data);
    return 0;
}

int main(int argc, char **argv)
{
    const bool serves = argc < 3;
    const struct madrmpp_agent_options options = {
        .mgmt_class = CLASS, .class_version = 1, .oui = OUI, .methods = {serves ? 1 << GET : 0}};
    struct madrmpp_agent *agent = NULL;
    struct madrmpp_port port;
    int error = madrmpp_port_find(NULL, 0, &port);

    if (!error)
        error = madrmpp_agent_open(&port, &options, &agent);
    if (!error && serves)
        error = serve(agent);
    else if (!error)
        error =
            ask(agent, madrmpp_port_address(&port, (uint16_t)strtoul(argv[1], NULL, 0)), argv[2]);
    madrmpp_agent_close(agent);
    if (error)
        fprintf(stderr, "echo: %s\n", madrmpp_strerror(error));
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
