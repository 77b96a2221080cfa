# A three-dimensional torus of side^3 switches with two hosts each, in ibnetdiscover's format.

function switch_id(number) {
    return sprintf("\"S-%016x\"", 1048576 + number)
}

function host_guid(number, host) {
    return 2097152 + 4 * number + 2 * host
}

function neighbour(number, stride, step,    place) {
    place = int(number / stride) % side
    return number + ((place + step + side) % side - place) * stride
}

BEGIN {
    for (number = 0; number < side ^ 3; number++) {
        printf "\nswitchguid=0x%x\nSwitch\t8 %s\n", 1048576 + number, switch_id(number)
        for (port = 0; port < 6; port++)
            printf "[%d]\t%s[%d]\n", port + 1,
                switch_id(neighbour(number, side ^ int(port / 2), port % 2 ? -1 : 1)),
                port % 2 ? port : port + 2
        for (host = 0; host < 2; host++)
            printf "[%d]\t\"H-%016x\"[1]\n", 7 + host, host_guid(number, host)
        for (host = 0; host < 2; host++)
            printf "\ncaguid=0x%x\nCa\t1 \"H-%016x\"\t\t# \"node%d\"\n[1]\t%s[%d]\n",
                host_guid(number, host), host_guid(number, host), 2 * number + host,
                switch_id(number), 7 + host
    }
}
