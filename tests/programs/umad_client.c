/* A client of stock libibmad with several umad descriptors. It queries its switch through each,
 * prints "attached", waits for the end of its input, queries again and prints the switch's GUID. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/mad.h>

enum {
    DESCRIPTORS = 4
};

/* Returns 0 unless all give the same answer. */
static uint64_t neighbour_guid(struct ibmad_port *const *ports)
{
    uint64_t guid = 0;

    for (int i = 0; i < DESCRIPTORS; i++) {
        ib_portid_t neighbour = {.drpath = {.cnt = 1, .p = {0, 1}}};
        uint8_t info[IB_SMP_DATA_SIZE] = {0};

        if (!ports[i] || !smp_query_via(info, &neighbour, IB_ATTR_NODE_INFO, 0, 0, ports[i]) ||
            (i && guid != mad_get_field64(info, 0, IB_NODE_GUID_F)))
            return 0;
        guid = mad_get_field64(info, 0, IB_NODE_GUID_F);
    }
    return guid;
}

int main(void)
{
    int classes[] = {IB_SMI_DIRECT_CLASS, IB_SA_CLASS};
    struct ibmad_port *ports[DESCRIPTORS];

    for (int i = 0; i < DESCRIPTORS; i++)
        ports[i] = mad_rpc_open_port(NULL, 0, classes, 2);
    puts(neighbour_guid(ports) ? "attached" : "failed");
    fflush(stdout);
    while (getchar() != EOF)
        ;
    printf("0x%016" PRIx64 "\n", neighbour_guid(ports));
    return EXIT_SUCCESS;
}
