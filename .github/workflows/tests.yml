# This workflow has not run yet. Only actionlint has checked it.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  # An advisory can appear when nothing here has changed.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  CARGO_INCREMENTAL: "0"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    # tests/setup installs Debian's packages. Ubuntu's Chromium is a snap, and not the same.
    container:
      image: rust:1.95-bookworm
      # The tests make network namespaces of their own.
      options: --init --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Install what tests/setup takes for granted
        run: |
          git config --global --add safe.directory "$PWD"
          apt-get update -qq
          apt-get install -qq -y --no-install-recommends python3-venv
          rustup component add clippy rustfmt
      - run: .ci/run

  # The end-to-end tests assume Unix and Debian's packages, so these platforms run the rest.
  other-platforms:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - name: Build
        id: build
        run: cargo build --locked
      - name: Run the crates' own tests
        run: |
          cargo test --locked --no-fail-fast --workspace --exclude thenar
          cargo test --locked --bins -p thenar
      - name: Run the demo
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: target/debug/thenar demo
      - name: Check the drivers on the virtual phone
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: target/debug/thenar driver check --device virtual

  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: audit
          create-args: -c conda-forge cargo-deny
          init-shell: none
      - run: micromamba run -n audit cargo deny --locked --workspace check advisories
