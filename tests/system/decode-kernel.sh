#!/usr/bin/env bash
# madrmpp decode on captures of the Linux kernel, against the table that comes with them.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
need_shared captures/README.md
captures=$SHARED_DIR/captures

rows=0
while IFS='|' read -r _ file _ _ class bytes segments lengths _; do
    read -r first _ last <<<"$lengths"
    madrmpp decode --format json "$captures/${file// /}" >report.json
    expect_equal "$file" "$(jq -c '[.violations, (.transfers[] | .class, .bytes, .segments,
        .first_length, .last_length, .result, .acknowledged)]' report.json)" \
        "[[],$((class)),$((bytes)),$((segments)),$first,$last,\"complete\",true]"
    rows=$((rows + 1))
done < <(grep '^| rmpp-' "$captures/README.md")
expect_equal "rows" $rows 8

expect_equal "loss" "$(madrmpp decode --format json "$captures/rmpp-sa-1500-loss.pcap" |
    jq -c '.transfers[0] | [.data_packets, .repeats]')" "[14,6]"

connection() {
    madrmpp decode --format json "$captures/$1" | jq -c '.transfers, .violations, (.connections[] |
        .from, .to, .state, [.messages[].type], .messages[-1].reason)' | paste -sd ' '
}
expect_equal "rping" "$(connection cm-rping.pcap)" \
    '[] [] "192.0.2.1" "192.0.2.2" "disconnected" ["REQ","REP","RTU","DREQ","DREP"] null'
expect_equal "reject" "$(connection cm-reject.pcap)" \
    '[] [] "2001:db8::1" "2001:db8::2" "rejected" ["REQ","REJ"] 8'
expect_match "service" "$(madrmpp decode "$captures/cm-rping.pcap")" "service 0x0000000001061c06"
