# Lands every pull request that has the label `automerge` and is ready. Rules settle what they can. For the rest it
# comments, sends the event `fix-conflict` for each pull request whose fix can land next, and counts the attempts.
# Needs a GitHub App: its key in the secret APP_PRIVATE_KEY, and its id in the variable APP_CLIENT_ID.
name: merge-gate autopilot
# Not pull_request, which GitHub does not raise for a pull request that conflicts.
on: # zizmor: ignore[dangerous-triggers] it takes nothing from the run that ended, and runs no fork's code
  push:
    branches: ["main"]
  workflow_run:
    workflows: ["CI"] # each workflow that checks pull requests
    types: [completed]
  # Notices a silent agent. After 60 days with no activity in a public repository, enable this workflow again.
  schedule:
    - cron: "23 */4 * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: merge-gate-autopilot
jobs:
  land:
    runs-on: ubuntu-latest
    timeout-minutes: 55 # the App's token lasts an hour
    environment: landing # holds the key
    steps:
      # A merge or a push made with the workflow's own token would start no CI, and no next run.
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write # merging, pushing a resolution, and sending the event
          permission-workflows: write # a resolution that brings in a changed workflow
          permission-pull-requests: write # reviews, comments, labels, and retargeting a stack
          permission-issues: write # creating the label, the first time
          permission-checks: read # with the next two, whose CI has passed
          permission-statuses: read
          permission-actions: read
      - uses: OWNER/merge-gate@v1
        with:
          mode: land
          all: true
          only-label: automerge
          # require-check: test # the checks that run your tests, one a line
          github-token: ${{ steps.app.outputs.token }}
          delete-branch: true
          dispatch-event: fix-conflict
          wake: next
          wake-timeout: 60
          # escalate: "@OWNER/TEAM" # who is told when no agent can help
          fail-on-conflict: false
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to stop all landing
