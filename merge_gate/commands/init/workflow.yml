name: merge-gate
on:
  push:
  workflow_dispatch:
permissions: {}
concurrency:
  group: merge-gate-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      issues: write # creating the label, the first time
      checks: read # with the next two, whose CI has failed
      statuses: read
      actions: read
    steps:
      - uses: OWNER/merge-gate@v2
        with:
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to pause scheduled runs
