# A daily scan, for what no push announces. It has its own file because GitHub disables a scheduled workflow
# in a public repository after 60 idle days.
name: merge-gate daily
on:
  schedule:
    - cron: "17 5 * * *"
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
      - uses: OWNER/merge-gate@v1
        with:
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to pause scheduled runs
