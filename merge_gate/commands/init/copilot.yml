# Finds conflicts, and asks Copilot to fix each pull request whose fix can land next.
# Copilot answers only a person with write access, so the secret COPILOT_MENTION_TOKEN is such a person's
# fine-grained token: write for pull requests and issues; read for contents, commit statuses and actions.
name: merge-gate
on:
  push:
  workflow_dispatch:
permissions: {}
concurrency:
  group: merge-gate-${{ github.ref }}
jobs:
  gate:
    if: github.actor != 'dependabot[bot]' # whose runs get no secrets
    runs-on: ubuntu-latest
    environment: landing # holds the token
    steps:
      - uses: OWNER/merge-gate@v2
        with:
          github-token: ${{ secrets.COPILOT_MENTION_TOKEN }}
          mention: "@copilot"
          wake: next
          wake-timeout: 60
          fail-on-conflict: false
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to pause scheduled runs
