/* Refuses MADs without a GRH, as Linux does on an SR-IOV virtual function. */
#include <dlfcn.h>
#include <errno.h>

#include <infiniband/umad.h>

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    __typeof__(umad_send) *send = dlsym(RTLD_NEXT, "umad_send");

    if (((const ib_user_mad_t *)umad)->addr.grh_present)
        return send(portid, agentid, umad, length, timeout_ms, retries);
    errno = EINVAL;
    return -EIO;
}
