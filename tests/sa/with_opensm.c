/* The library against OpenSM, on a host of tests/system/sa-library.sh. Tests change the fabric by
 * writing a line to that script on descriptor 3, and reading its answer on descriptor 4. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <infiniband/umad_sa.h>
#include <infiniband/umad_sm.h>
#include <madrmpp/agent.h>
#include <madrmpp/cache.h>

#include "tests/unit/suite.h"

enum {
    HOSTS = 8,
    ORDERS_FD = 3,
    ANSWERS_FD = 4,
};

static struct madrmpp_sa *sa;

static void open_handle(void)
{
    const struct madrmpp_sa_options options = {.kernel_rmpp = getenv("KERNEL_RMPP")};

    ck_assert_int_eq(madrmpp_sa_open(&sa, &options), 0);
}

static void close_handle(void)
{
    madrmpp_sa_close(sa);
}

static void order(const char *what)
{
    char answer;

    dprintf(ORDERS_FD, "%s\n", what);
    ck_assert_int_eq(read(ANSWERS_FD, &answer, 1), 1);
}

static struct madrmpp_path wanted_for(int host, uint16_t *lid)
{
    struct madrmpp_sa_table nodes;
    char name[16];

    snprintf(name, sizeof name, "s1h%d", host);
    ck_assert_int_eq(madrmpp_sa_find_nodes(sa, name, 0, &nodes), 0);

    const struct madrmpp_node_record node = *(struct madrmpp_node_record *)nodes.records;
    free(nodes.records);
    if (lid)
        *lid = node.lid;
    return (struct madrmpp_path){.dgid =
                                     madrmpp_gid_make(MADRMPP_LINK_LOCAL_PREFIX, node.port_guid)};
}

static size_t count_records(const struct madrmpp_sa_query *query)
{
    struct madrmpp_sa_table table;

    ck_assert_int_eq(madrmpp_sa_collect(sa, query, &table), 0);
    free(table.records);
    return table.count;
}

static int stop_at_third(void *context, const union madrmpp_record *record)
{
    (void)record;
    return ++*(int *)context == 3 ? 42 : 0;
}

START_TEST(tables_and_single_records)
{
    struct madrmpp_sa_query query = {.type = MADRMPP_NODE_RECORD};
    int visited = 0;

    MADRMPP_SA_MATCH(&query, node.node_type, MADRMPP_NODE_CA);
    ck_assert_uint_eq(count_records(&query), HOSTS);
    ck_assert_int_eq(madrmpp_sa_each(sa, &query, stop_at_third, &visited), 42);
    ck_assert_int_eq(visited, 3);
    query.method = MADRMPP_SA_GET;
    ck_assert_int_eq(madrmpp_sa_one(sa, &query, NULL), MADRMPP_ERR_SA_TOO_MANY_RECORDS);
    MADRMPP_SA_MATCH(&query, node.lid, 999);
    ck_assert_int_eq(madrmpp_sa_one(sa, &query, NULL), MADRMPP_ERR_SA_NO_RECORDS);
    MADRMPP_SA_MATCH(&query, node.vendor_id, 1 << 24);
    ck_assert_int_eq(madrmpp_sa_one(sa, &query, NULL), -ERANGE);
}
END_TEST

/* With all its GIDs the request fills a segment exactly. */
START_TEST(get_multi)
{
    struct madrmpp_gid gids[MADRMPP_MULTIPATH_MAX_GIDS + 1];
    uint16_t lids[MADRMPP_MULTIPATH_MAX_GIDS + 1];
    struct madrmpp_multipath query = {
        .wanted = {.numb_path = 127, .mtu_selector = MADRMPP_EXACTLY, .mtu = 2},
        .components = MADRMPP_PATH_NUMB_PATH | MADRMPP_PATH_MTU_SELECTOR | MADRMPP_PATH_MTU,
        .sgids = gids,
        .sgid_count = 1,
        .dgids = gids + 1,
        .dgid_count = MADRMPP_MULTIPATH_MAX_GIDS - 1,
    };
    struct madrmpp_sa_table table;

    for (int i = 0; i <= MADRMPP_MULTIPATH_MAX_GIDS; i++)
        gids[i] = wanted_for(1 + i % HOSTS, &lids[i]).dgid;
    ck_assert_int_eq(madrmpp_sa_multipath(sa, &query, &table), 0);

    const struct madrmpp_path *paths = table.records;
    ck_assert_uint_eq(table.count, 4 * query.dgid_count); /* Two LIDs at each end. */
    for (size_t i = 0; i < table.count; i++) {
        ck_assert_uint_eq(paths[i].slid & ~1, lids[0]);
        ck_assert_uint_eq(paths[i].dlid & ~1, lids[1 + i / 4]);
        ck_assert_uint_eq(paths[i].mtu, 2);
    }
    free(table.records);
    query.dgid_count++;
    ck_assert_int_eq(madrmpp_sa_multipath(sa, &query, &table), -E2BIG);
    query.dgid_count = 1;
    gids[1] = madrmpp_gid_make(MADRMPP_LINK_LOCAL_PREFIX, 0x404);
    ck_assert_int_eq(madrmpp_sa_multipath(sa, &query, &table), MADRMPP_ERR_SA_INVALID_GID);
}
END_TEST

START_TEST(services_come_and_go)
{
    const struct madrmpp_service_record service = {
        .service_id = 7, .name = "lock", .data32 = {0, 9}};
    struct madrmpp_sa_query change = madrmpp_sa_service_query(sa, MADRMPP_SA_SET, &service);
    struct madrmpp_sa_query search = {.type = MADRMPP_SERVICE_RECORD,
                                      .record.service.name = "lock"};
    union madrmpp_record found;

    MADRMPP_SA_SELECT(&search, service.name);
    ck_assert_int_eq(madrmpp_sa_one(sa, &change, NULL), 0);
    ck_assert_int_eq(madrmpp_sa_one(sa, &search, &found), 0);
    ck_assert_uint_eq(found.service.data32[1], 9);
    ck_assert_mem_eq(&found.service.gid, &madrmpp_sa_port(sa)->gid, sizeof found.service.gid);
    change = madrmpp_sa_service_query(sa, MADRMPP_SA_DELETE, &service);
    ck_assert_int_eq(madrmpp_sa_one(sa, &change, NULL), 0);
    ck_assert_uint_eq(count_records(&search), 0);
}
END_TEST

struct heard {
    int answers;
    int reports;
    struct madrmpp_notice notice;
};

static void on_report(void *context, const struct madrmpp_notice *notice)
{
    struct heard *heard = context;

    heard->reports++;
    heard->notice = *notice;
}

static void on_answered(void *context, int status)
{
    ck_assert_int_eq(status, 0);
    ((struct heard *)context)->answers++;
}

static struct madrmpp_subscription *subscribe(uint16_t trap_number, struct heard *heard)
{
    const struct madrmpp_subscriber subscriber = {on_report, on_answered, heard};
    struct madrmpp_subscription *subscription;

    ck_assert_int_eq(madrmpp_sa_subscribe(sa, trap_number, &subscriber, &subscription), 0);
    ck_assert_int_eq(madrmpp_subscription_wait(subscription, 0), 0);
    return subscription;
}

static void wait_for(const int *counter, int value)
{
    while (*counter < value)
        ck_assert_int_eq(madrmpp_sa_wait(sa, -1), 0);
}

static void change_group(enum madrmpp_sa_method method, const struct madrmpp_gid *mgid)
{
    const struct madrmpp_mc_member_record member = {.mgid = *mgid, .qkey = 0x1234};
    const struct madrmpp_sa_query query = madrmpp_sa_multicast_query(sa, method, &member);
    union madrmpp_record joined;

    ck_assert_int_eq(madrmpp_sa_one(sa, &query, &joined), 0);
    ck_assert(method == MADRMPP_SA_DELETE || joined.mc_member.mlid >= 0xc000);
}

static struct madrmpp_sa_query subscriptions_to(uint16_t trap_number)
{
    struct madrmpp_sa_query query = {.type = MADRMPP_INFORM_INFO_RECORD};

    MADRMPP_SA_MATCH(&query, subscription.info.trap_number, trap_number);
    return query;
}

START_TEST(joining_and_leaving_a_group_is_reported)
{
    const struct madrmpp_gid mgid = madrmpp_gid_make(0xff15a01bffff0000, 0x77);
    const struct madrmpp_sa_query all = {.type = MADRMPP_INFORM_INFO_RECORD};
    struct heard created = {0}, deleted = {0};
    struct madrmpp_subscription *subscription = subscribe(UMAD_SM_MGID_CREATED_TRAP, &created);

    subscribe(UMAD_SM_MGID_DESTROYED_TRAP, &deleted);
    change_group(MADRMPP_SA_SET, &mgid);
    wait_for(&created.reports, 1);
    ck_assert_int_eq(deleted.reports, 0);

    const struct madrmpp_gid reported = madrmpp_notice_gid(&created.notice);
    ck_assert_mem_eq(&reported, &mgid, sizeof mgid);
    change_group(MADRMPP_SA_DELETE, &mgid);
    wait_for(&deleted.reports, 1);
    ck_assert_int_eq(created.reports, 1);

    ck_assert_uint_eq(count_records(&all), 2);
    madrmpp_subscription_end(subscription);
    while (count_records(&all) != 1)
        ;
    close_handle();
    open_handle();
    while (count_records(&all) != 0)
        ;
}
END_TEST

static void count_success(void *context, int status, const struct madrmpp_path *path)
{
    ck_assert_int_eq(status, 0);
    ck_assert_ptr_nonnull(path);
    ++*(int *)context;
}

static void expect_cancelled(void *context, int status, const struct madrmpp_path *path)
{
    (void)path;
    ck_assert_int_eq(status, -ECANCELED);
    ++*(int *)context;
}

START_TEST(the_cache_joins_queries_and_asks_again_after_news)
{
    const struct madrmpp_path wanted = wanted_for(5, NULL), other = wanted_for(6, NULL);
    struct madrmpp_cache *cache;
    struct madrmpp_path path;
    int done = 0, cancelled = 0;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);

    const int64_t first = madrmpp_cache_start_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path,
                                                   expect_cancelled, &cancelled);
    for (int i = 0; i < 10; i++)
        madrmpp_cache_start_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path, count_success, &done);
    ck_assert_int_eq(madrmpp_sa_cancel(sa, first), 0);
    ck_assert_uint_eq(madrmpp_cache_status(cache).queries, 1);
    madrmpp_cache_forget(cache, &wanted.dgid);
    wait_for(&done, 10);
    ck_assert_uint_eq(madrmpp_cache_status(cache).queries, 2);
    ck_assert_uint_eq(madrmpp_cache_status(cache).joined, 10);

    madrmpp_cache_start_path(cache, &other, MADRMPP_PATH_DGID, 0, &path, expect_cancelled,
                             &cancelled);
    madrmpp_cache_free(cache);
    ck_assert_int_eq(cancelled, 2);
}
END_TEST

START_TEST(a_filled_cache_gives_the_sas_answers)
{
    struct madrmpp_cache *cache;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    ck_assert(madrmpp_cache_status(cache).hears_traps);
    ck_assert_int_eq(madrmpp_cache_fill(cache, NULL, 0, 0), 0);
    for (int host = 1; host <= HOSTS; host++) {
        const struct madrmpp_path wanted = wanted_for(host, NULL);
        struct madrmpp_path cached, asked;
        uint8_t one[MADRMPP_PATH_WIRE_SIZE], other[MADRMPP_PATH_WIRE_SIZE];

        ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &cached), 0);
        ck_assert_int_eq(madrmpp_sa_path(sa, &wanted, MADRMPP_PATH_DGID, 0, &asked), 0);
        madrmpp_path_encode(&cached, one);
        madrmpp_path_encode(&asked, other);
        ck_assert_mem_eq(one, other, sizeof one);
    }
    ck_assert_uint_eq(madrmpp_cache_status(cache).queries, 0);
    madrmpp_cache_free(cache);
}
END_TEST

static void wait_to_hear_traps(const struct madrmpp_cache *cache)
{
    while (!madrmpp_cache_status(cache).hears_traps)
        ck_assert_int_eq(madrmpp_sa_wait(sa, -1), 0);
}

START_TEST(a_cache_gets_the_traps_when_a_stranger_lets_go)
{
    const struct madrmpp_agent_options options = {.mgmt_class = UMAD_CLASS_SUBN_ADM,
                                                  .class_version = UMAD_SA_CLASS_VERSION,
                                                  .methods = {1 << UMAD_METHOD_REPORT}};
    struct madrmpp_agent *stranger;
    struct madrmpp_cache *cache;

    ck_assert_int_eq(madrmpp_agent_open(madrmpp_sa_port(sa), &options, &stranger), 0);
    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    ck_assert(!madrmpp_cache_status(cache).hears_traps);
    madrmpp_agent_close(stranger);
    wait_to_hear_traps(cache);
    madrmpp_cache_free(cache);
}
END_TEST

/* A process that owns the port's Reports, and never calls the library again. */
static pid_t start_idle_owner(void)
{
    int ready[2];
    char byte;

    close_handle();
    ck_assert_int_eq(pipe(ready), 0);

    const pid_t owner = fork();
    ck_assert_int_ge(owner, 0);
    open_handle();
    if (!owner) {
        subscribe(UMAD_SM_MGID_CREATED_TRAP, &(struct heard){0});
        ck_assert_int_eq(write(ready[1], "", 1), 1);
        for (;;)
            pause();
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    return owner;
}

START_TEST(a_second_process_hears_traps_and_outlives_the_first)
{
    const struct madrmpp_gid mgid = madrmpp_gid_make(0xff15a01bffff0000, 0x79);
    const struct madrmpp_path lost = wanted_for(3, NULL);
    const pid_t owner = start_idle_owner();
    struct heard gone = {0}, created = {0};
    const struct madrmpp_subscriber subscriber = {on_report, NULL, &created};
    struct madrmpp_subscription *subscription = subscribe(UMAD_SM_GID_OUT_OF_SERVICE_TRAP, &gone);
    struct madrmpp_cache *cache;
    struct madrmpp_path path;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    wait_to_hear_traps(cache);
    ck_assert_int_eq(madrmpp_cache_path(cache, &lost, MADRMPP_PATH_DGID, 0, &path), 0);
    order("link down s1h3");
    wait_for(&gone.reports, 1);
    ck_assert_int_eq(madrmpp_cache_path(cache, &lost, MADRMPP_PATH_DGID, 0, &path),
                     MADRMPP_ERR_NO_PATH);
    madrmpp_subscription_end(subscription);
    madrmpp_cache_free(cache);
    order("link up s1h3");
    while (madrmpp_sa_path(sa, &lost, MADRMPP_PATH_DGID, 0, &path))
        usleep(2000);

    ck_assert_int_eq(
        madrmpp_sa_subscribe(sa, UMAD_SM_MGID_CREATED_TRAP, &subscriber, &subscription), 0);
    ck_assert_int_eq(madrmpp_subscription_wait(subscription, 0), 0);
    kill(owner, SIGKILL);
    waitpid(owner, NULL, 0);
    do
        ck_assert_int_eq(madrmpp_sa_wait(sa, 10), 0);
    while (madrmpp_subscription_wait(subscription, 0));
    change_group(MADRMPP_SA_SET, &mgid);
    wait_for(&created.reports, 1);
}
END_TEST

START_TEST(a_deleted_groups_path_is_not_kept)
{
    const struct madrmpp_path wanted = {.dgid = madrmpp_gid_make(0xff15a01bffff0000, 0x78)};
    struct madrmpp_cache *cache;
    struct madrmpp_path path;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    change_group(MADRMPP_SA_SET, &wanted.dgid);
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    change_group(MADRMPP_SA_DELETE, &wanted.dgid);
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path),
                     MADRMPP_ERR_NO_PATH);
    madrmpp_cache_free(cache);
}
END_TEST

struct onlooker {
    struct madrmpp_cache *cache;
    int reports;
};

static void expect_no_path(void *context, int status, const struct madrmpp_path *path)
{
    (void)path;
    ck_assert_int_eq(status, MADRMPP_ERR_NO_PATH);
    ++*(int *)context;
}

static void look_up_reported(void *context, const struct madrmpp_notice *notice)
{
    struct onlooker *onlooker = context;
    struct madrmpp_path path = {.dgid = madrmpp_notice_gid(notice)};

    ck_assert_int_gt(madrmpp_cache_start_path(onlooker->cache, &path, MADRMPP_PATH_DGID, 0, &path,
                                              expect_no_path, &onlooker->reports),
                     0);
}

START_TEST(the_cache_hears_a_trap_before_an_older_subscriber)
{
    struct onlooker onlooker = {0};
    const struct madrmpp_subscriber subscriber = {look_up_reported, NULL, &onlooker};
    struct madrmpp_subscription *subscription;

    ck_assert_int_eq(
        madrmpp_sa_subscribe(sa, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, &subscriber, &subscription), 0);
    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &onlooker.cache), 0);
    ck_assert_int_eq(madrmpp_cache_fill(onlooker.cache, NULL, 0, 0), 0);
    order("link down s1h8");
    wait_for(&onlooker.reports, 1);
    madrmpp_cache_free(onlooker.cache);
}
END_TEST

/* It only ever looks paths up, as a program without an event loop does. */
START_TEST(a_gid_trap_drops_that_ports_path)
{
    const struct madrmpp_path lost = wanted_for(7, NULL), kept = wanted_for(6, NULL);
    struct madrmpp_cache *cache;
    struct madrmpp_path path;
    int error;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    ck_assert_int_eq(madrmpp_cache_fill(cache, NULL, 0, 0), 0);
    order("link down s1h7");
    while (!(error = madrmpp_cache_path(cache, &lost, MADRMPP_PATH_DGID, 0, &path)))
        usleep(2000);
    ck_assert_int_eq(error, MADRMPP_ERR_NO_PATH);

    const uint64_t queries = madrmpp_cache_status(cache).queries;
    ck_assert_int_eq(madrmpp_cache_path(cache, &kept, MADRMPP_PATH_DGID, 0, &path), 0);
    ck_assert_uint_eq(madrmpp_cache_status(cache).queries, queries);
    madrmpp_cache_free(cache);
}
END_TEST

START_TEST(a_port_event_drops_every_path)
{
    const struct madrmpp_path wanted = wanted_for(5, NULL);
    struct madrmpp_cache *cache;
    struct madrmpp_path path;
    int error;

    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    order("link down s1h2");
    while (!(error = madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 100, &path)))
        usleep(2000);
    ck_assert_int_eq(error, MADRMPP_ERR_PORT_DOWN);
    order("link up s1h2");
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    madrmpp_cache_free(cache);
}
END_TEST

/* At the same LID, at another, and a standby that takes over. */
START_TEST(a_new_sm_empties_the_cache_and_gets_the_subscriptions)
{
    static const char *const orders[] = {"sm s1h1", "sm s1h3", "standby s1h6"};
    const struct madrmpp_path wanted = wanted_for(5, NULL);
    const struct madrmpp_sa_query ours = subscriptions_to(UMAD_SM_MGID_CREATED_TRAP);
    struct heard heard = {0};
    struct madrmpp_cache *cache;
    struct madrmpp_path path;

    subscribe(UMAD_SM_MGID_CREATED_TRAP, &heard);
    ck_assert_int_eq(madrmpp_cache_new(sa, NULL, &cache), 0);
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    order(orders[_i]);
    wait_for(&heard.answers, 2);
    ck_assert_int_eq(madrmpp_cache_path(cache, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    ck_assert_uint_eq(madrmpp_cache_status(cache).hits, 0);
    while (!count_records(&ours))
        ;
    madrmpp_cache_free(cache);
}
END_TEST

START_TEST(a_query_finds_the_new_sm_without_events)
{
    uint16_t lid, sm_lid;
    const struct madrmpp_path wanted = wanted_for(5, &lid);
    struct madrmpp_sa_query query = {.type = MADRMPP_NODE_RECORD, .method = MADRMPP_SA_GET};
    struct madrmpp_path path;

    wanted_for(4, &sm_lid);
    order("standby s1h4");
    MADRMPP_SA_MATCH(&query, node.lid, lid);
    ck_assert_int_eq(madrmpp_sa_one(sa, &query, NULL), 0);
    ck_assert_int_eq(madrmpp_sa_path(sa, &wanted, MADRMPP_PATH_DGID, 0, &path), 0);
    ck_assert_uint_eq(path.dlid, lid);
    ck_assert_uint_eq(madrmpp_sa_port(sa)->sm_lid, sm_lid);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_handle, close_handle);
    tcase_add_test(tests, tables_and_single_records);
    tcase_add_test(tests, get_multi);
    if (getenv("KERNEL_RMPP"))
        return;
    tcase_add_test(tests, services_come_and_go);
    tcase_add_test(tests, joining_and_leaving_a_group_is_reported);
    tcase_add_test(tests, the_cache_joins_queries_and_asks_again_after_news);
    tcase_add_test(tests, a_filled_cache_gives_the_sas_answers);
    tcase_add_test(tests, a_cache_gets_the_traps_when_a_stranger_lets_go);
    tcase_add_test(tests, a_second_process_hears_traps_and_outlives_the_first);
    tcase_add_test(tests, a_deleted_groups_path_is_not_kept);
    tcase_add_test(tests, the_cache_hears_a_trap_before_an_older_subscriber);
    tcase_add_test(tests, a_gid_trap_drops_that_ports_path);
    tcase_add_test(tests, a_port_event_drops_every_path);
    tcase_add_loop_test(tests, a_new_sm_empties_the_cache_and_gets_the_subscriptions, 0, 3);
    tcase_add_test(tests, a_query_finds_the_new_sm_without_events);
}
