name: Assay
description: Checks that the tests of a pull request really pass, and that none was removed, weakened or rigged.
branding:
  icon: check-circle
  color: green

inputs:
  directory:
    description: The project's folder, if it is not the top of the workspace.
    default: .
  base:
    description: The trusted revision, in place of the one that the event gives.
    default: ""
  affected:
    description: Whether to run only the suites whose paths changed.
    default: "false"
  strength:
    description: Whether to mutate the changed lines too, and list what the tests miss.
    default: "false"
  timeout:
    description: Seconds after which a run of the tests is given up.
    default: ""
  python:
    description: The Python 3.11 or later that Assay is installed with. The tests do not run in it.
    default: ""
  token:
    description: Reads the reviews, fetches the base and writes the comment. It is kept from the tests. Empty turns all that off.
    default: ${{ github.token }}
  comment:
    description: Whether to keep a comment with the report on the pull request.
    default: "true"

outputs:
  decision:
    description: proceed, hold, escalate, reduce, revise or stop; unchanged if there is nothing to judge; else error.
    value: ${{ steps.judge.outputs.decision }}
  exit-code:
    description: The exit code of assay check.
    value: ${{ steps.judge.outputs.exit-code }}
  id:
    description: The decision's id.
    value: ${{ steps.judge.outputs.id }}
  base:
    description: The commit that the change was judged against.
    value: ${{ steps.judge.outputs.base }}
  sarif:
    description: The path of the SARIF file. Like the other paths, it is empty if nothing was decided.
    value: ${{ steps.judge.outputs.sarif }}
  markdown:
    description: The path of the report for a comment.
    value: ${{ steps.judge.outputs.markdown }}
  html:
    description: The path of the page.
    value: ${{ steps.judge.outputs.html }}
  json:
    description: The path of the Decision as JSON.
    value: ${{ steps.judge.outputs.json }}

# Values reach the scripts through the environment only: an expression within `run` would be read by the shell.
runs:
  using: composite
  steps:
    - id: install
      name: Install Assay
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - id: judge
      name: Judge the change
      shell: bash
      env:
        ASSAY_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_AFFECTED: ${{ inputs.affected }}
        INPUT_STRENGTH: ${{ inputs.strength }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_COMMENT: ${{ inputs.comment }}
      # With exec, no shell stays behind that has the token in its environment.
      run: exec "$ASSAY_PYTHON" -E -s -B "$GITHUB_ACTION_PATH/action/judge.py"
