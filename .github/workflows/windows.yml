# Cross-compiles the wheel for Windows, and tests it on real Windows with Intel's CPU runtime.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      # The runner's user owns the checkout, and root reads it.
      - run: git config --global --add safe.directory '*'
      - uses: mamba-org/setup-micromamba@v2
      - run: make dist-windows
      - run: scripts/install-packages dataset-fashion-mnist
      - run: ../tests/install/shorten-data
        working-directory: dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-and-data
          path: dist/
          if-no-files-found: error

  tests:
    needs: wheel
    runs-on: windows-2022
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: wheel-and-data
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m venv venv && cygpath --windows --absolute venv/Scripts >>"$GITHUB_PATH"
      - run: pip install "$(echo dist/*.whl)[test,tensorflow]" intel-opencl-rt
      - name: Install the runtime as a graphics driver would
        shell: pwsh
        run: |
          $runtime = (Resolve-Path venv\Library\bin).Path
          Copy-Item $runtime\OpenCL.dll $env:SystemRoot\System32
          reg add HKLM\SOFTWARE\Khronos\OpenCL\Vendors /v $runtime\intelocl64.dll /t REG_DWORD /d 0 /f
          Add-Content $env:GITHUB_PATH $runtime
      - run: clearwing doctor
      - run: clearwing run examples/fashion_mnist.py --data dist --at-least 75
        env:
          CLEARWING_STRICT: "1"
      - run: >-
          python -m pytest --numprocesses 2 --basetemp temporary
          -m 'not (long or rusticl or cards or linux_only)'
          tests/windows/test_habits.py tests/python/test_{run,devices,health,instruments,tune}.py
          tests/{array,jit,bindings}
