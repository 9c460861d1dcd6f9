name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    name: Lint, types, and tests with a sound server
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  wheels:
    name: Build the sdist and wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: .ci/wheels dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  installed:
    name: Test the wheel on ${{ matrix.os }} with Python ${{ matrix.python }}
    needs: wheels
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-15]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Install the wheel, and remove the sources that would hide it
        run: |
          python -m pip install --no-index --no-deps --only-binary :all: --find-links dist audio-ecs
          python -m pip install "audio-ecs[codecs,sofa,plot]" jsonschema pygame-ce pyglet pymunk pytest scipy
          rm -r audio_ecs build_kernels
      - run: python -m pytest -q

  checkout:
    name: Build from a checkout on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -v -e .
      - run: audio-ecs demo --out demo.wav
