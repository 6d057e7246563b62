# Scans the open pull requests, and starts one job for each that is broken.
name: Fix conflicts
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions: {}
concurrency:
  group: fix-conflicts
jobs:
  scan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment and the label
    outputs:
      matrix: ${{ steps.gate.outputs.matrix }}
    steps:
      - id: gate
        uses: OWNER/merge-gate@v1
        with:
          mode: scan
  fix:
    needs: scan
    if: fromJSON(needs.scan.outputs.matrix).include[0] # an empty matrix is an error
    strategy:
      fail-fast: false
      max-parallel: 5
      matrix: ${{ fromJSON(needs.scan.outputs.matrix) }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # to learn the base
    steps:
      - id: task
        uses: OWNER/merge-gate@v1
        with:
          pr: ${{ matrix.pr }}
          dry-run: true
          fail-on-conflict: false
      - if: steps.task.outputs.status == 'conflict'
        env:
          DIRECTIVE: ${{ steps.task.outputs.task-directive }} # through env, never inside `run`
        run: printf '%s' "$DIRECTIVE" | your-agent
