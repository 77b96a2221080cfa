#include <madrmpp/error.h>

#include <string.h>

static const struct {
    int error;
    const char *text;
} causes[] = {
    {MADRMPP_ERR_NO_DEVICE, "no InfiniBand device found"},
    {MADRMPP_ERR_NO_PORT, "the device has no such port"},
    {MADRMPP_ERR_PORT_DOWN, "the port is down"},
    {MADRMPP_ERR_NO_SM, "no subnet manager has configured the port"},
    {MADRMPP_ERR_NO_UMAD_ACCESS, "no permission to open the port's umad device"},
    {MADRMPP_ERR_CLASS_TAKEN, "the kernel or another process owns this management class"},

    /* RMPP */

    /* The SA */

    /* The CM */
};

const char *madrmpp_strerror(int error)
{
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        if (causes[i].error == error)
            return causes[i].text;

    const char *text = error <= 0 && error > MADRMPP_ERR_NO_DEVICE ? strerrordesc_np(-error) : NULL;
    return text ? text : "unknown error";
}
