/* Prints the mean time, in microseconds, of a NodeInfo Get along a directed route through libibmad.
 * Usage: smp_round_trip PATH COUNT */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <infiniband/mad.h>

static double microseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
    int classes[] = {IB_SMI_DIRECT_CLASS};
    struct ibmad_port *port = mad_rpc_open_port(NULL, 0, classes, 1);
    ib_portid_t target = {0};

    if (argc != 3 || !port || str2drpath(&target.drpath, argv[1], 0, 0) < 0)
        return EXIT_FAILURE;

    const long count = strtol(argv[2], NULL, 10);
    const double start = microseconds();
    for (long i = 0; i < count; i++) {
        uint8_t info[IB_SMP_DATA_SIZE] = {0};

        if (!smp_query_via(info, &target, IB_ATTR_NODE_INFO, 0, 0, port) ||
            !mad_get_field64(info, 0, IB_NODE_GUID_F))
            return EXIT_FAILURE;
    }
    printf("%f\n", (microseconds() - start) / (double)count);
    mad_rpc_close_port(port);
    return EXIT_SUCCESS;
}
