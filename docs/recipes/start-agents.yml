# Scans the open pull requests, and starts one job for each whose fix can land next.
# The rules settle what they can, and the agent that .merge-gate.toml names under [resolve] gets the rest.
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
      issues: write # creating the label, the first time
      checks: read # with the next two, whose CI has failed
      statuses: read
      actions: read
    outputs:
      matrix: ${{ steps.gate.outputs.matrix }}
    steps:
      - id: gate
        uses: OWNER/merge-gate@v2
        with:
          mode: scan
          wake: next
          wake-timeout: 60
  fix:
    needs: scan
    if: fromJSON(needs.scan.outputs.matrix).include[0] # an empty matrix is an error
    strategy:
      fail-fast: false
      max-parallel: 5
      matrix: ${{ fromJSON(needs.scan.outputs.matrix) }}
    runs-on: ubuntu-latest
    environment: landing # holds the key
    steps:
      # Set up here your agent, and whatever your tests and lock files need.
      # A push made with the workflow's own token would start no CI.
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write # the push
          permission-workflows: write # a merge that brings in a changed workflow
          permission-pull-requests: write # the record of the resolution, in our comment
          permission-checks: read # with the next two, which job has failed, and its log
          permission-statuses: read
          permission-actions: read
      - uses: OWNER/merge-gate/runner@v2 # give it your agent's key in `env`
        with:
          mode: resolve
          pr: ${{ matrix.pr }}
          push: true
          github-token: ${{ steps.app.outputs.token }}
          brief: true
