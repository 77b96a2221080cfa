/* A handle's subscriptions. Each is a wish that the port's relay keeps up with the SA. */
#include <stdlib.h>

#include <utlist.h>

#include "sa_client/reports/feed.h"

enum {
    DETAILS_GID = WIRE_FIELD(6, 0, 128)
};

struct madrmpp_subscription {
    struct madrmpp_sa *sa;
    struct madrmpp_subscriber subscriber;
    struct sa_watcher watcher;
    uint16_t trap_number;
    uint64_t wish;
    bool is_answered;
    int status;
    struct madrmpp_subscription *prev, *next;
};

struct sa_reports {
    struct feed feed;
    uint32_t failures; /* To open the feed. */
    uint64_t last_wish;
    struct madrmpp_subscription *subscriptions;
};

struct madrmpp_gid madrmpp_notice_gid(const struct madrmpp_notice *notice)
{
    struct madrmpp_gid gid;

    wire_get_bytes(notice->details, DETAILS_GID, gid.raw);
    return gid;
}

static void on_answer(struct madrmpp_subscription *subscription, int status)
{
    subscription->is_answered = true;
    subscription->status = status;
    if (subscription->subscriber.answered)
        subscription->subscriber.answered(subscription->subscriber.context, status);
}

static void withdraw(const struct sa_reports *reports, uint64_t wish)
{
    if (wish)
        feed_write(&reports->feed, &(struct relay_request){.wish = wish, .is_withdrawal = true});
}

/* Under a new number, so that no answer from before counts. */
static void subscribe_anew(void *context)
{
    struct madrmpp_subscription *subscription = context;
    struct sa_reports *reports = subscription->sa->reports;
    const uint64_t old_wish = subscription->wish;

    subscription->wish = ++reports->last_wish;
    subscription->is_answered = false;
    feed_write(&reports->feed, &(struct relay_request){.wish = subscription->wish,
                                                       .sm_key = subscription->sa->options.sm_key,
                                                       .trap_number = subscription->trap_number});
    withdraw(reports, old_wish);
    if (reports->feed.fd < 0)
        on_answer(subscription, reports->feed.fd);
}

static int open_feed(struct madrmpp_sa *sa)
{
    struct sa_reports *reports = sa->reports;
    const int error = feed_open(&reports->feed, sa);

    sa->listen_at = error ? clock_now() + sa_backoff_pause(&sa->backoff, reports->failures) : NEVER;
    reports->failures = error ? reports->failures + 1 : 0;
    sa->owns_reports = reports->feed.relay;
    return error;
}

/* Traps may have been missed, so all watchers start afresh. */
static void reopen_feed(struct madrmpp_sa *sa)
{
    const bool was_open = sa->reports->feed.fd >= 0;

    feed_close(&sa->reports->feed, sa);
    if (!open_feed(sa) || was_open)
        sa_read_port(sa, true);
}

static void close_reports(struct madrmpp_sa *sa)
{
    feed_close(&sa->reports->feed, sa);
    free(sa->reports);
    sa->reports = NULL;
    sa->listen_at = NEVER;
}

static int open_reports(struct madrmpp_sa *sa)
{
    sa->reports = calloc(1, sizeof *sa->reports);
    if (!sa->reports)
        return -ENOMEM;

    const int error = open_feed(sa);
    if (!error || error == MADRMPP_ERR_CLASS_TAKEN || error == MADRMPP_ERR_PORT_DOWN ||
        error == MADRMPP_ERR_NO_SM)
        return 0;
    close_reports(sa);
    return error;
}

int madrmpp_sa_subscribe(struct madrmpp_sa *sa, uint16_t trap_number,
                         const struct madrmpp_subscriber *subscriber,
                         struct madrmpp_subscription **created)
{
    struct madrmpp_subscription *subscription = malloc(sizeof *subscription);

    *created = NULL;
    if (!subscription)
        return -ENOMEM;
    *subscription = (struct madrmpp_subscription){
        .sa = sa,
        .subscriber = *subscriber,
        .watcher = {.changed = subscribe_anew, .context = subscription},
        .trap_number = trap_number,
    };

    int error = sa_watch(sa, &subscription->watcher);
    if (!error && !sa->reports && (error = open_reports(sa)))
        sa_unwatch(sa, &subscription->watcher);
    if (error) {
        free(subscription);
        return error;
    }
    DL_APPEND(sa->reports->subscriptions, subscription);
    subscribe_anew(subscription);
    *created = subscription;
    return 0;
}

void sa_subscription_hear_first(struct madrmpp_subscription *subscription)
{
    DL_DELETE(subscription->sa->reports->subscriptions, subscription);
    DL_PREPEND(subscription->sa->reports->subscriptions, subscription);
}

int madrmpp_subscription_wait(struct madrmpp_subscription *subscription, int timeout_ms)
{
    struct madrmpp_sa *sa = subscription->sa;
    const uint64_t deadline = sa_deadline(clock_now(), timeout_ms);

    while (!subscription->is_answered) {
        const int left_ms = clock_timeout_ms(clock_now(), deadline);
        const int error = left_ms ? madrmpp_sa_wait(sa, left_ms) : MADRMPP_ERR_SA_SILENT;

        if (error && error != -EINTR)
            return error;
    }
    return subscription->status;
}

void madrmpp_subscription_end(struct madrmpp_subscription *subscription)
{
    if (!subscription)
        return;

    struct madrmpp_sa *sa = subscription->sa;
    sa_unwatch(sa, &subscription->watcher);
    DL_DELETE(sa->reports->subscriptions, subscription);
    if (sa->reports->subscriptions)
        withdraw(sa->reports, subscription->wish);
    else
        close_reports(sa);
    free(subscription);
}

static void on_notice(const struct sa_reports *reports, const uint8_t *wire)
{
    const struct madrmpp_subscription *subscription;
    struct madrmpp_notice notice;

    wire_decode(sa_layout_of(MADRMPP_NOTICE)->record, wire, &notice);
    if (!notice.is_generic)
        return;
    DL_FOREACH (reports->subscriptions, subscription)
        if (subscription->subscriber.report && (subscription->trap_number == MADRMPP_ALL_TRAPS ||
                                                subscription->trap_number == notice.trap_number))
            subscription->subscriber.report(subscription->subscriber.context, &notice);
}

static void on_news(const struct sa_reports *reports, const struct relay_news *news)
{
    struct madrmpp_subscription *subscription;

    DL_SEARCH_SCALAR(reports->subscriptions, subscription, wish, news->wish);
    if (subscription)
        on_answer(subscription, news->status);
    else if (!news->wish)
        on_notice(reports, news->notice);
}

void sa_reports_process(struct madrmpp_sa *sa)
{
    struct relay_news news;
    int error;

    if (!sa->reports)
        return;
    while (!(error = feed_read(&sa->reports->feed, &news)))
        on_news(sa->reports, &news);
    if (error == -EPIPE || clock_now() >= sa->listen_at)
        reopen_feed(sa);
}

void sa_reports_close(struct madrmpp_sa *sa)
{
    struct madrmpp_subscription *subscription, *next;

    if (!sa->reports)
        return;
    DL_FOREACH_SAFE (sa->reports->subscriptions, subscription, next)
        madrmpp_subscription_end(subscription);
}
