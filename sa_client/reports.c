/* InformInfo subscriptions, and the Reports that they bring. */
#include <stdlib.h>

#include <utlist.h>

#include "sa_client/client.h"

enum {
    ANY_LID = 0xffff,
    ANY_TYPE = 0xffff,
    ANY_PRODUCER = 0xffffff,
    GSI_QPN = 1,
    RESPONSE_TIME = 18, /* About a second. */
    DETAILS_GID = WIRE_FIELD(6, 0, 128),
    REMEMBERED_REPORTS = 64,
};

struct madrmpp_subscription {
    struct madrmpp_sa *sa;
    struct madrmpp_subscriber subscriber;
    struct sa_watcher watcher;
    uint16_t trap_number;
    int64_t query; /* 0 once the SA has answered. */
    int status;
    struct madrmpp_subscription *prev, *next;
};

struct sa_reports {
    struct madrmpp_agent *agent;
    struct madrmpp_subscription *subscriptions;
    uint32_t farewells; /* Ended subscriptions that the SA has yet to hear of. */
    /* The SA repeats a Report whose response was lost. A new SM may use the same TIDs again. */
    uint64_t seen[REMEMBERED_REPORTS];
    size_t seen_count;
};

struct madrmpp_gid madrmpp_notice_gid(const struct madrmpp_notice *notice)
{
    struct madrmpp_gid gid;

    wire_get_bytes(notice->details, DETAILS_GID, gid.raw);
    return gid;
}

static int64_t inform(const struct madrmpp_subscription *subscription, bool subscribe,
                      const struct madrmpp_sa_handler *handler)
{
    const struct madrmpp_sa_query query = {
        .type = MADRMPP_INFORM_INFO,
        .method = MADRMPP_SA_SET,
        .timeout_ms = subscribe ? -1 : 0,
        .record.inform_info =
            {
                .lid_range_begin = ANY_LID,
                .is_generic = 1,
                .subscribe = subscribe,
                .type = ANY_TYPE,
                .trap_number = subscription->trap_number,
                .qpn = GSI_QPN,
                .response_time = RESPONSE_TIME,
                .producer_type = ANY_PRODUCER,
            },
    };

    return madrmpp_sa_start(subscription->sa, &query, handler);
}

static int check_granted(void *context, const union madrmpp_record *record)
{
    (void)context;
    return record->inform_info.subscribe ? 0 : MADRMPP_ERR_SA_DENIED;
}

static void on_answer(void *context, int status)
{
    struct madrmpp_subscription *subscription = context;

    subscription->query = 0;
    subscription->status = status;
    if (status != -ECANCELED && subscription->subscriber.answered)
        subscription->subscriber.answered(subscription->subscriber.context, status);
}

static void subscribe_anew(void *context)
{
    struct madrmpp_subscription *subscription = context;
    const struct madrmpp_sa_handler handler = {check_granted, NULL, on_answer, subscription};

    subscription->sa->reports->seen_count = 0;
    madrmpp_sa_cancel(subscription->sa, subscription->query);
    subscription->query = inform(subscription, true, &handler);
    if (subscription->query < 0)
        on_answer(subscription, (int)subscription->query);
}

static int open_reports(struct madrmpp_sa *sa)
{
    struct sa_reports *reports = calloc(1, sizeof *reports);

    if (!reports)
        return -ENOMEM;

    int error = sa_open_agent(sa, 1 << UMAD_METHOD_REPORT, &reports->agent);
    if (!error)
        error = sa_poll_also(sa, madrmpp_agent_fd(reports->agent));
    sa->reports = reports;
    if (error)
        sa_reports_close(sa);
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

    while (subscription->query) {
        const int left_ms = clock_timeout_ms(clock_now(), deadline);
        const int error = left_ms ? madrmpp_sa_wait(sa, left_ms) : MADRMPP_ERR_SA_SILENT;

        if (error && error != -EINTR)
            return error;
    }
    return subscription->status;
}

/* The SA keeps one subscription to a trap for the whole port. */
static struct madrmpp_subscription *find_twin(const struct madrmpp_subscription *ended)
{
    struct madrmpp_subscription *twin;

    DL_SEARCH_SCALAR(ended->sa->reports->subscriptions, twin, trap_number, ended->trap_number);
    return twin;
}

/* A farewell that was repeated or overtaken may have undone a newer subscription. */
static void end_farewell(void *context, int status)
{
    struct madrmpp_subscription *ended = context;
    struct sa_reports *reports = ended->sa->reports;
    struct madrmpp_subscription *twin = reports ? find_twin(ended) : NULL;

    (void)status;
    free(ended);
    if (reports)
        reports->farewells--;
    if (twin && !twin->sa->is_closing)
        subscribe_anew(twin);
}

void madrmpp_subscription_end(struct madrmpp_subscription *subscription)
{
    if (!subscription)
        return;

    struct madrmpp_sa *sa = subscription->sa;
    const struct madrmpp_sa_handler farewell = {.done = end_farewell, .context = subscription};

    madrmpp_sa_cancel(sa, subscription->query);
    sa_unwatch(sa, &subscription->watcher);
    DL_DELETE(sa->reports->subscriptions, subscription);
    if (!find_twin(subscription) && inform(subscription, false, &farewell) > 0)
        sa->reports->farewells++;
    else
        free(subscription);
}

static bool is_repeat(struct sa_reports *reports, uint64_t tid)
{
    for (size_t i = 0; i < reports->seen_count && i < REMEMBERED_REPORTS; i++)
        if (reports->seen[i] == tid)
            return true;
    reports->seen[reports->seen_count++ % REMEMBERED_REPORTS] = tid;
    return false;
}

static void on_report(struct sa_reports *reports, const struct madrmpp_event *event)
{
    uint8_t mad[MAD_SIZE];
    const struct madrmpp_message response = {.peer = event->peer, .mad = mad, .length = MAD_SIZE};
    struct madrmpp_subscription *subscription;
    struct madrmpp_notice notice;

    if (event->length < MAD_SIZE || wire_get(event->mad, MAD_ATTRIBUTE) != MADRMPP_NOTICE)
        return;
    memcpy(mad, event->mad, MAD_SIZE);
    wire_put(mad, MAD_RESPONSE_BIT, 1);
    wire_put(mad, RMPP_ACTIVE, 0);
    madrmpp_agent_send(reports->agent, &response, NULL);

    wire_decode(sa_layout_of(MADRMPP_NOTICE)->record, mad + SA_HEADER_END, &notice);
    if (is_repeat(reports, wire_get(mad, MAD_TID)) || !notice.is_generic)
        return;
    DL_FOREACH (reports->subscriptions, subscription)
        if (subscription->subscriber.report && (subscription->trap_number == MADRMPP_ALL_TRAPS ||
                                                subscription->trap_number == notice.trap_number))
            subscription->subscriber.report(subscription->subscriber.context, &notice);
}

int sa_reports_process(struct madrmpp_sa *sa)
{
    struct madrmpp_event event;
    bool has_heard = sa->reports;
    int error = 0;

    /* One call of the agent may leave Reports unread, and a cache must have heard them all. */
    while (has_heard && !error) {
        has_heard = false;
        error = madrmpp_agent_process(sa->reports->agent);
        while (madrmpp_agent_event(sa->reports->agent, &event)) {
            has_heard = true;
            if (event.type == MADRMPP_EVENT_REQUEST)
                on_report(sa->reports, &event);
        }
    }
    /* Another handle may want them. */
    if (sa->reports && !sa->reports->subscriptions && !sa->reports->farewells)
        sa_reports_close(sa);
    return error;
}

void sa_reports_close(struct madrmpp_sa *sa)
{
    struct madrmpp_subscription *subscription, *next;

    if (!sa->reports)
        return;
    DL_FOREACH_SAFE (sa->reports->subscriptions, subscription, next)
        madrmpp_subscription_end(subscription);
    madrmpp_agent_close(sa->reports->agent);
    free(sa->reports);
    sa->reports = NULL;
}
