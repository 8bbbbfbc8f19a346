# .github/workflows/assay.yml
name: Assay
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # the description is checked too
  pull_request_review:
    types: [submitted, dismissed] # an approval accepts a changed test
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  # Give this job no `if`: GitHub counts a skipped job as passed.
  assay:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment; reading the reviews needs only `read`
    outputs:
      sarif: ${{ steps.assay.outputs.sarif }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install pytest # whatever the tests need
      - id: assay
        uses: OWNER/assay@main # pin it to a commit
      - if: ${{ !cancelled() && steps.assay.outputs.html }}
        uses: actions/upload-artifact@v4
        with:
          name: assay
          overwrite: true
          path: |
            ${{ steps.assay.outputs.html }}
            ${{ steps.assay.outputs.sarif }}

  # The jobs below have more rights, so they run none of the pull request's code.
  code-scanning:
    needs: assay
    if: ${{ !cancelled() && needs.assay.outputs.sarif && contains(fromJSON('["pull_request", "push"]'), github.event_name) }}
    runs-on: ubuntu-latest
    permissions:
      actions: read # in a private repository
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: assay
          path: ${{ runner.temp }}/assay
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/assay/assay.sarif
          category: assay

  # GitHub lists each event's run separately, so the run from before the approval would stay red.
  run-again:
    needs: assay
    if: ${{ github.event.review.state == 'approved' && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      actions: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          gh run list --workflow "$GITHUB_WORKFLOW" --event pull_request --commit "$COMMIT" --limit 1 \
            --json databaseId,conclusion --jq '.[] | select(.conclusion == "failure") | .databaseId' |
            xargs --no-run-if-empty gh run rerun
