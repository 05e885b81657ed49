# Audits the packages that a pull request puts in submissions/, as `thenar market publish` would.
# It needs no key. Set two variables in the repository's settings:
#   THENAR_URL     the address of a thenar binary for x86-64 Linux
#   THENAR_SHA256  that file's SHA-256
name: Audit submitted packages

on:
  pull_request:
    paths: ["submissions/**"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # The index and the policy are those of the market, and not of the pull request.
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: market
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          path: proposed
          persist-credentials: false
      - name: Get thenar
        env:
          THENAR_URL: ${{ vars.THENAR_URL }}
          THENAR_SHA256: ${{ vars.THENAR_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output thenar "${THENAR_URL:?Set this variable of the repository}"
          echo "${THENAR_SHA256:?Set this variable of the repository}  thenar" | sha256sum --check
          chmod +x thenar
      - name: Audit
        run: |
          find proposed/submissions -name '*.wasm' -print0 | xargs -0 -r -n 1 ./thenar market check --market market
