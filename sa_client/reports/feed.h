/* A handle's supply of Reports: from a relay of its own, or as the guest of another's. */
#ifndef SA_CLIENT_REPORTS_FEED_H
#define SA_CLIENT_REPORTS_FEED_H

#include "sa_client/client.h"
#include "sa_client/reports/messages.h"

struct feed {
    int fd;              /* Or the error that it could not be opened for. */
    struct relay *relay; /* NULL for a guest. */
    bool is_behind;
};

/* Joins the handle's descriptor too. Fails with MADRMPP_ERR_CLASS_TAKEN if the Reports go to
 * another user, or to a program without this library. */
int feed_open(struct feed *feed, struct madrmpp_sa *sa);
void feed_close(struct feed *feed, const struct madrmpp_sa *sa);

/* Returns 0, -EAGAIN once it has all that the relay has, or -EPIPE if some may have been missed. */
int feed_read(struct feed *feed, struct relay_news *news);

/* A failure shows in feed_read. */
void feed_write(const struct feed *feed, const struct relay_request *request);

#endif
