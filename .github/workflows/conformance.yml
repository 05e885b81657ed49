# Tries each driver on a real emulator of each API level, and keeps the reports.
# This workflow has not run yet. Only actionlint has checked it.
name: Driver conformance

on:
  push:
    tags: ["v*"]
  schedule:
    - cron: "43 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/rust
      - run: cargo build --release --locked
      - uses: actions/upload-artifact@v4
        with:
          name: thenar
          path: target/release/thenar
          if-no-files-found: error
          retention-days: 3

  emulator:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        api-level: [24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36]
        include:
          - target: google_apis
          # Google has no x86-64 image of this level with its APIs.
          - api-level: 27
            target: default
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: thenar
      - name: Install the resident driver
        run: |
          chmod +x thenar
          ./thenar driver install
      - name: Let the emulator use KVM
        run: |
          echo 'KERNEL=="kvm", GROUP="kvm", MODE="0666", OPTIONS+="static_node=kvm"' |
            sudo tee /etc/udev/rules.d/99-kvm.rules
          sudo udevadm control --reload-rules
          sudo udevadm trigger --name-match=kvm
      - name: Check the drivers
        uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: ${{ matrix.api-level }}
          target: ${{ matrix.target }}
          arch: x86_64
          # People's phones have animations on.
          disable-animations: false
          script: ./thenar driver check --json > report.json
      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-api-${{ matrix.api-level }}
          path: report.json
