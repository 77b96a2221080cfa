# The manual. Its C examples are built, and so distributed, with the tests.
dist_doc_DATA = \
	NEWS \
	README \
	docs/architecture.md \
	docs/cm.md \
	docs/fabric.md \
	docs/iwarp-extensions.md \
	docs/iwarp.md \
	docs/plugin.md \
	docs/rmpp.md \
	docs/routing.md \
	docs/sa.md \
	docs/speed.md \
	docs/stock-programs.md \
	docs/topologies.md \
	docs/verbs.md

EXTRA_DIST += docs/examples/demo.sh
