SYSTEM_TESTS += tests/system/verbs_stock.sh
EXTRA_DIST += tests/verbs.sh tests/bench/verbs.sh
