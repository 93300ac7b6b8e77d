#!/bin/sh
# Installed in place of the command when its libraries are missing.
echo "wavefold: the command is left out of this build: install CLI11 and nlohmann-json" \
  "(libcli11-dev, nlohmann-json3-dev) and build again" >&2
exit 1
