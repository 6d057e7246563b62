# Keeps one comment on each conflicting pull request. A push to the default branch and the schedule
# scan them all, forks included; a push to another branch is delivered to that branch's pull request.
name: Pull request comment

on:
  push:
    branches: ["**"]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: pr-comment-${{ github.ref_name }}

jobs:
  comment:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      issues: write # creating the label, the first time
    steps:
      # The default branch's copy of the Action, so that no unreviewed one holds the write token.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./
        with:
          fail-on-conflict: false
          paused: ${{ vars.MERGE_GATE_PAUSED }}
