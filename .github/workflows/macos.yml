# The tests of values, with Apple's compiler and on a Mac's GPU.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  metal:
    # GitHub's own runners have a virtual GPU. This variable can name a runner with a real one.
    runs-on: ${{ vars.MTLC_MACOS_RUNNER || 'macos-15' }}
    timeout-minutes: 90
    env:
      # Vulkan, flatc and piglit are not installed here, and with CI set that would be an error.
      CI: "false"
      MTL_DEBUG_LAYER: "1"
      MTLC_TEST_DEVICE: metal
      # The virtual GPU has no `simdgroup_matrix`, so the tests that insist on it are skipped.
      MTLC_MATRICES: ${{ vars.MTLC_MACOS_RUNNER && '1' || '0' }}
    steps:
      - uses: actions/checkout@v4

      - name: Install Rust
        run: rustup toolchain install 1.95 --profile minimal && rustup override set 1.95

      - name: Install Apple's Metal tools if Xcode lacks them
        run: xcrun -sdk macosx metal --version || xcodebuild -downloadComponent MetalToolchain

      - name: Build
        id: build
        run: cargo xtask setup && cargo xtask build

      - name: Self-test
        run: target/release/mtlc doctor --self-test

      - name: Tests of values, and of the C API
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: cargo xtask lit test/inputs test/runtime/capi

      - name: The runtime's overhead
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: cargo xtask bench runtime
        env:
          MTL_DEBUG_LAYER: "0"
