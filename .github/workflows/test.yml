name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, 'npm run test:newest-node']
    # Tests name the drivers of Debian 12, and some make a network namespace.
    container:
      image: node:20-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ${{ matrix.command }}

  others:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
        node: [20, latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}

      - name: Install PoCL
        if: runner.os == 'macOS'
        run: |
          brew install pocl
          echo "OCL_ICD_VENDORS=$(brew --prefix pocl)/etc/OpenCL/vendors" >> "$GITHUB_ENV"

      - name: Install Intel's CPU runtime
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $prefix = "$env:RUNNER_TEMP\opencl"
          & "$env:CONDA\Scripts\conda.exe" create --yes --prefix $prefix --override-channels --channel conda-forge intel-opencl-rt
          $driver = Get-ChildItem $prefix -Recurse -Filter intelocl64.dll | Select-Object -First 1
          "OCL_ICD_FILENAMES=$($driver.FullName)" >> $env:GITHUB_ENV
          "$prefix\Library\bin", $driver.DirectoryName >> $env:GITHUB_PATH

      - run: npm run setup
      - run: node dist/src/cli/main.js devices
      # The other tests need Linux. With CI empty, a test that lacks a tool skips.
      - run: npx vitest run test/runtime test/context test/build/program test/examples
        env:
          CI: ''
