#!/bin/sh
# Starts the binary beside this file. Some MCP clients drop the executable bit when they unpack a
# bundle, so the manifest runs this through /bin/sh: modelcontextprotocol/mcpb, issue 294.
program=${0%/*}/thenar
[ -x "$program" ] || /bin/chmod u+x "$program"
exec "$program" "$@"
