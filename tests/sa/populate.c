/* Gives the SA records of the kinds that only clients make, and leaves them there. */
#include <err.h>
#include <stdlib.h>

#include <madrmpp/sa.h>

static void set(struct madrmpp_sa *sa, struct madrmpp_sa_query query)
{
    query.method = MADRMPP_SA_SET;

    const int error = madrmpp_sa_one(sa, &query, NULL);
    if (error)
        errx(1, "attribute %#x: %s", query.type, madrmpp_strerror(error));
}

int main(void)
{
    const struct madrmpp_service_record service = {
        .service_id = 0x1122334455667788,
        .name = "=a, \"service\"",
        .data8 = {0xab, [15] = 1},
        .data16 = {0xabcd, [7] = 2},
        .data32 = {0xabcdef01, [3] = 3},
        .data64 = {0xabcdef0123456789, 4},
    };
    struct madrmpp_mc_member_record member = {.mgid = madrmpp_gid_make(0xff15a01bffff0000, 0x99),
                                              .qkey = 0xbeef,
                                              .tclass = 0x1c,
                                              .flow_label = 0xabc00};
    struct madrmpp_sa_query inform = {
        .type = MADRMPP_INFORM_INFO,
        .record.inform_info = {.lid_range_begin = 0xffff,
                               .subscribe = 1,
                               .type = 0xffff,
                               .trap_number = 0x8b,
                               .response_time = 18,
                               .producer_type = 0xabc},
    };
    struct madrmpp_sa_table proxied;
    struct madrmpp_sa *sa;

    if (madrmpp_sa_open(&sa, NULL) || madrmpp_sa_find_nodes(sa, "s1h3", 0, &proxied))
        errx(1, "cannot reach the SA");
    set(sa, madrmpp_sa_service_query(sa, MADRMPP_SA_SET, &service));
    set(sa, madrmpp_sa_multicast_query(sa, MADRMPP_SA_SET, &member));
    member.port_gid = madrmpp_gid_make(madrmpp_gid_prefix(&madrmpp_sa_port(sa)->gid),
                                       ((struct madrmpp_node_record *)proxied.records)->port_guid);
    set(sa, madrmpp_sa_multicast_query(sa, MADRMPP_SA_SET, &member));
    set(sa, inform);
    inform.record.inform_info.is_generic = 1;
    set(sa, inform);
    free(proxied.records);
    madrmpp_sa_close(sa);
    return 0;
}
