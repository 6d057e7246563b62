# Keeps the commit status `merge-gate` on every head, so that branch protection can require it.
name: merge-gate
on:
  push:
  merge_group:
  schedule:
    - cron: "17 * * * *" # a fork's pull request is reached only by a scan
permissions: {}
concurrency:
  group: merge-gate-${{ github.event_name }}-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      statuses: write # the required status
    steps:
      - uses: OWNER/merge-gate@v1
        with:
          commit-status: true
