# Tells the pull request why its merge check failed. The check itself then needs no write token.
name: After a failed merge check

on: # zizmor: ignore[dangerous-triggers] only the default branch's code runs; the pull request is read as data
  workflow_run:
    workflows: [Merge check]
    types: [completed]

permissions: {}

jobs:
  explain:
    if: github.event.workflow_run.conclusion == 'failure'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    # Shared with "Pull request comment", so that the two never write one comment at once.
    concurrency:
      group: pr-comment-${{ github.event.workflow_run.head_branch }}
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      issues: write # creating the label, the first time
    steps:
      # This event checks out the default branch. Never give it the pull request's ref.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          fail-on-conflict: false
