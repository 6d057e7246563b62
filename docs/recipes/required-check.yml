# Keeps the commit status `merge-gate` on every head, so that branch protection can require it.
# Only a scan reaches a fork's pull request, so give the daily workflow `commit-status` and its permission too.
name: merge-gate
on:
  push:
  merge_group:
  workflow_dispatch:
permissions: {}
concurrency:
  group: merge-gate-${{ github.event_name }}-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      issues: write # creating the label, the first time
      statuses: write # the required status
      checks: read # with the next one, whose CI has failed
      actions: read
    steps:
      - uses: OWNER/merge-gate@v2
        with:
          commit-status: true
