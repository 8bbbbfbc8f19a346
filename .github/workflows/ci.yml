name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * 1"  # the newest version of each test runner changes without a commit
  workflow_call:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The tests need Debian's packages, and namespaces for the sandbox and the coding agents.
    container:
      image: python:3.11-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    # Nobody has seen these pass yet, so they do not hold up a merge or a release.
    continue-on-error: true
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -r requirements-dev.txt -e .
      - run: python examples/cart/demo.py
      - name: Test what differs by platform
        run: >-
          python -m pytest -q tests/test_platforms.py tests/guard/test_spellings.py
          tests/hosts/test_shells.py tests/hosts/test_host_limits.py
        if: ${{ !cancelled() }}
      - run: python -m pytest -q -n auto -m "not (scenarios or campaign or runners or team)"
        if: ${{ !cancelled() }}
