# Lands every pull request that has the label `automerge` and is ready, in batches that your CI tests. Rules settle what
# they can. It tells the others what they wait for, and sends the event `fix-conflict` for each whose fix can land next.
# Needs a GitHub App: its key in the secret APP_PRIVATE_KEY, and its id in the variable APP_CLIENT_ID.
name: merge-gate autopilot
on: # zizmor: ignore[dangerous-triggers] it takes nothing from the run that ended, and runs no fork's code
  push:
    branches: ["main"]
  workflow_run:
    workflows: ["CI"] # patterns: each workflow that checks pull requests, then ours
    types: [completed]
  # Checks that do not run on GitHub Actions. If you have none, these two start nothing.
  status:
  check_suite:
    types: [completed]
  workflow_call: # from merge-gate-timer.yml
  workflow_dispatch:
permissions: {}
jobs:
  land:
    if: github.event.state != 'pending' # a status that only says that its check has begun
    concurrency: # of the job, so that a run which is skipped does not take the place of one that waits
      group: merge-gate-autopilot
    runs-on: ubuntu-latest
    timeout-minutes: 55 # the App's token lasts an hour
    environment: landing # holds the key
    steps:
      # Set up here whatever else your tests and lock files need.
      # A merge or a push made with the workflow's own token would start no CI, and no next run.
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write # merging, pushing a batch or a resolution, and sending the event
          permission-workflows: write # a resolution that brings in a changed workflow
          permission-pull-requests: write # a batch's pull request, reviews, comments, labels, and retargeting
          permission-issues: write # creating the label, the first time
          permission-checks: read # with the next two, whose CI has passed
          permission-statuses: read
          permission-actions: write # also running a failed job again
          # permission-members: read # without it, naming a team in `escalate` notifies nobody
          # permission-administration: read # shows classic branch protection, which otherwise limits batches
      - uses: OWNER/merge-gate/runner@v2
        with:
          mode: land
          all: true
          batch-pr: true
          only-label: automerge
          # require-check: test # the checks that run your tests, one a line
          github-token: ${{ steps.app.outputs.token }}
          delete-branch: true
          dispatch-event: fix-conflict
          wake: next
          wake-timeout: 60
          # escalate: "@LOGIN" # who is told when a person is needed, in place of whoever set the label
          fail-on-conflict: false
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to stop all landing
