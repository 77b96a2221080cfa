/* A relay's dealings with the SA: one subscription to a trap, however many readers wish for it. */
#ifndef SA_CLIENT_REPORTS_TRAPS_H
#define SA_CLIENT_REPORTS_TRAPS_H

#include "sa_client/client.h"
#include "sa_client/reports/messages.h"

enum {
    EVERY_READER = -1,
    REMEMBERED_REPORTS = 64,
};

struct traps {
    /* Set by the caller. */
    void (*tell)(void *context, int reader, const struct relay_news *news);
    void *context;

    struct madrmpp_sa *sa;
    struct madrmpp_agent *agent; /* For the Reports. */
    struct sa_watcher watcher;
    struct trap *list;
    /* The SA repeats a Report whose response was lost. A new SM may use the same TIDs again. */
    uint64_t seen[REMEMBERED_REPORTS];
    size_t seen_count;
};

/* Close it even if this fails, and otherwise once all readers are forgotten. */
int traps_open(struct traps *traps, const struct madrmpp_port *port);
void traps_close(struct traps *traps);

/* When the handle's descriptor or its timeout says so. Returns 0, or the device's error. */
int traps_process(struct traps *traps);

void traps_take_request(struct traps *traps, int reader, const struct relay_request *request);
void traps_forget_reader(struct traps *traps, int reader);

#endif
