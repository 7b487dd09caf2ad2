name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/earwitness/ccache
            ~/.cache/earwitness/parts
          key: test-${{ github.sha }}
          restore-keys: test-
      - run: .ci/run

  package:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Naming the pack makes a failed download an error, and not a weaker release.
      - run: deploy/run package --pack standard
      - name: Install the .deb and run it
        run: |
          sudo apt-get install -y ./build/dist/*.deb
          tests/deploy/package/main_job.sh /usr/bin tests/fixtures
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: build/dist

  release:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum earwitness* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes earwitness* SHA256SUMS
