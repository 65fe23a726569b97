#!/bin/sh
# An nvcc that takes no host compiler.
echo "host_config.h:137:2: error: #error -- unsupported GNU version!" >&2
exit 1
