# Checks every change. A tag such as v0.1.0 also builds the binaries and wheels, and drafts a release with them.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The stage `api` compares with the last release's commit.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - uses: Swatinem/rust-cache@v2
      - run: bash .ci/run

  dependencies:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          rust-version: ${{ env.RUSTUP_TOOLCHAIN }}
          arguments: --workspace --locked

  # Linux only: the memory bound of parsing and compiling needs /proc, and Windows has no fork.
  build:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    needs: [check, dependencies]
    strategy:
      matrix:
        include:
          - { arch: x86_64, runner: ubuntu-24.04 }
          - { arch: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      ARCH: ${{ matrix.arch }}
      # Its old glibc lets the results run on older systems.
      IMAGE: quay.io/pypa/manylinux_2_28_${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Gather the notices
        run: |
          cargo fetch --locked
          python3 .github/crate_notices.py stepbox-python > python/NOTICE-crates.txt
      - name: Install the build's npm packages, since the image has no npm
        run: |
          npm ci --ignore-scripts --prefix crates/guests/packages
          npm ci --ignore-scripts --prefix crates/intl/cldr
      - name: Build
        run: |
          docker run --rm --user "$(id -u):$(id -g)" --volume "$HOME:$HOME" --workdir "$PWD" \
            --env HOME --env RUSTUP_TOOLCHAIN "$IMAGE" bash -euc '
              export PATH=$HOME/.cargo/bin:$PATH
              export STEPBOX_RUNTIME_PACKAGES=$PWD/crates/guests/packages STEPBOX_CLDR_PACKAGES=$PWD/crates/intl/cldr
              /opt/python/cp312-cp312/bin/python -m venv /tmp/build
              . /tmp/build/bin/activate
              pip install maturin==1.16.0
              cargo build --release --locked
              maturin build --release --locked --manifest-path python/Cargo.toml --compatibility manylinux_2_28 --out dist'
          tar -czhf "dist/stepbox-$ARCH-linux.tar.gz" -C target/release stepbox -C "$PWD/python" LICENSE NOTICE.md NOTICE-crates.txt
      - name: Try both outside the checkout
        run: |
          cd "$RUNNER_TEMP"
          tar -xzf "$GITHUB_WORKSPACE/dist/stepbox-$ARCH-linux.tar.gz"
          python3 -m venv wheel
          wheel/bin/pip install "$GITHUB_WORKSPACE"/dist/*.whl
          ./stepbox init starter
          ./stepbox test starter
          wheel/bin/stepbox test starter
      - uses: actions/upload-artifact@v4
        with:
          name: stepbox-${{ matrix.arch }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum stepbox-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes stepbox-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
