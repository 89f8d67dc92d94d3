# Builds a wheel and a binary, with and without CUDA, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: cpu, features: "" }
          - { name: cuda13, features: cuda }
    steps:
      - uses: actions/checkout@v5

      # Both are built in the action's manylinux container, so that they run on glibc 2.28.
      - uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          rust-toolchain: "1.100"
          args: --release --out dist --features python,${{ matrix.features }}
          before-script-linux: |
            if [ "${{ matrix.features }}" = cuda ]; then
              python3 -m pip install --no-deps --target /opt/cuda \
                nvidia-cuda-{nvcc,runtime,cccl,crt}'==13.0.*' 'nvidia-nvvm==13.0.*'
              export CUDA_HOME=/opt/cuda/nvidia/cu13
            fi
            cargo build --locked --release --features "${{ matrix.features }}"
            mkdir -p dist
            tar -cJf dist/nomolab-${{ matrix.name }}-x86_64-linux.tar.xz LICENSE -C target/release nomolab

      - name: Try both outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          python3 -m venv venv
          venv/bin/pip install pytest "$GITHUB_WORKSPACE"/dist/*.whl
          venv/bin/pytest "$GITHUB_WORKSPACE/tests/python"
          tar -xJf "$GITHUB_WORKSPACE"/dist/*.tar.xz
          ./nomolab demo --plain

      - uses: actions/upload-artifact@v5
        with:
          name: nomolab-${{ matrix.name }}
          path: dist
          if-no-files-found: error
