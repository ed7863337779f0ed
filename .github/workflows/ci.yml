name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

env:
  RUST_VERSION: 1.95.0

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The tests need Debian's Chromium; Ubuntu's is a snap.
    container: node:24-bookworm
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: |
          curl -fsSL https://sh.rustup.rs | sh -s -- -y --default-toolchain "$RUST_VERSION"
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - name: Keep what is built and is the same on every platform
        uses: actions/upload-artifact@v4
        with:
          name: scripts
          path: |
            native/binding.cjs
            dist
          if-no-files-found: error

  build:
    needs: test
    name: build ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          # glibc 2.28, which is also the oldest that Node 22 runs on.
          - { platform: linux-x64-gnu, runner: ubuntu-24.04, image: quay.io/pypa/manylinux_2_28_x86_64 }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm, image: quay.io/pypa/manylinux_2_28_aarch64 }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: 'node:22-alpine' }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: 'node:22-alpine' }
          - { platform: darwin-x64, runner: macos-15-intel, library: libnode.dylib }
          - { platform: darwin-arm64, runner: macos-15, library: libnode.dylib }
          - { platform: win32-x64-msvc, runner: windows-2025, library: node.dll }
    defaults:
      run:
        shell: bash
    env:
      ADDON: native/dsh-lark-rs.${{ matrix.platform }}.node
      IMAGE: ${{ matrix.image }}
      LIBRARY: ${{ matrix.library || 'libnode.so' }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - uses: actions/download-artifact@v5
        with:
          name: scripts

      - name: Build in a container
        if: matrix.image
        run: |
          docker run --rm -i -e RUST_VERSION -v "$PWD:/source" -w /source "$IMAGE" sh -e <<'SCRIPT'
          if command -v apk; then
            apk add --no-cache build-base curl linux-headers
            export RUSTFLAGS='-C target-feature=-crt-static'
          fi
          curl -fsSL https://sh.rustup.rs | sh -s -- -y --profile minimal --default-toolchain "$RUST_VERSION"
          "$HOME/.cargo/bin/cargo" build --locked --release --package node < /dev/null
          SCRIPT
      - name: Build
        if: ${{ !matrix.image }}
        env:
          AWS_LC_SYS_PREBUILT_NASM: 1
          # So that users need no Visual C++ redistributable.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal --no-self-update
          cargo "+$RUST_VERSION" build --locked --release --package node

      - name: Load the addon
        run: |
          cp "target/release/$LIBRARY" "$ADDON"
          case $ADDON in
            *musl*) docker run --rm -v "$PWD:/source" -w /source "$IMAGE" node bin/dsh-lark-rs.js --version ;;
            *) node bin/dsh-lark-rs.js --version ;;
          esac
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.platform }}
          path: ${{ env.ADDON }}
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/download-artifact@v5
        with:
          name: scripts
      - uses: actions/download-artifact@v5
        with:
          pattern: addon-*
          merge-multiple: true
          path: native
      - name: Check the tag against the package and the addon
        run: |
          test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
          test "$(node bin/dsh-lark-rs.js --version)" = "dsh-lark-rs ${GITHUB_REF_NAME#v}"
      - run: node scripts/release.js release
      - name: Publish, the main package last so that nobody installs it without its addon
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          version=${GITHUB_REF_NAME#v}
          case $version in *-*) tag=next ;; *) tag=latest ;; esac
          for platform in npm/*; do
            npm publish --tag "$tag" "./release/dsh-lark-rs-${platform#npm/}-$version.tgz"
          done
          npm publish --tag "$tag" "./release/dsh-lark-rs-$version.tgz"
