# Builds and tries the release's packages on each platform, and keeps them as artifacts. It publishes
# nothing. This workflow has not run yet. Only actionlint has checked it.
name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Debian has the packages that tests/setup installs, and an older glibc than the runner.
  linux:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # `cargo install --git` fetches from this clone.
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Install what tests/setup takes for granted
        run: |
          git config --global --add safe.directory '*'
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends python3-venv
      - run: tests/shipping packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: packages/thenar-*
          if-no-files-found: error

  other-platforms:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    env:
      # Without this the binary needs the Visual C++ runtime, which a new Windows does not have.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: tests/shipping packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: packages/thenar-*
          if-no-files-found: error

  # One server.json lists the bundles of every platform. It fails if the tag is not the binaries' version.
  server-json:
    if: github.ref_type == 'tag'
    needs: [linux, other-platforms]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: packages
          merge-multiple: true
      - run: python3 packaging/server_json.py packages "${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: server-json
          path: packages/server.json
          if-no-files-found: error
