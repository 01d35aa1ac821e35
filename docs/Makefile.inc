dist_man_MANS = docs/man/rota.1
EXTRA_DIST += docs/examples/client.c docs/examples/ranks.c
EXTRA_DIST += docs/examples/plugin/softmax.c docs/examples/plugin/softmax.yaml
