name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install build && python -m build
      - name: Check that the tag, the package and the changelog name one version
        run: |
          version=${GITHUB_REF_NAME#v}
          test -f "dist/assay_cli-$version-py3-none-any.whl"
          grep -qxF "## $version" CHANGELOG.md
      - uses: actions/upload-artifact@v5
        with:
          name: dist
          path: dist/

  # Only this job may ask PyPI for a token, and it runs none of the project's code.
  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    environment:
      name: pypi
      url: https://pypi.org/p/assay-cli
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
