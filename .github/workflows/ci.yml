name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    steps:
      - name: Install git and the CUDA compiler
        run: |
          apt-get update -qq
          apt-get install -qqy --no-install-recommends ca-certificates curl git
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb
          apt-get update -qq
          apt-get install -qqy --no-install-recommends cuda-nvcc-13-0 cuda-cudart-dev-13-0 libcufft-dev-13-0 libcurand-dev-13-0
          echo /usr/local/cuda-13.0/bin >> "$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2 # for scripts/test-arrays and scripts/build-wheel
        with:
          init-shell: none
      - run: .ci/run
      - name: Build the release, for every architecture
        if: github.ref_type == 'tag'
        run: scripts/release && scripts/check-install
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: dist
          path: dist
