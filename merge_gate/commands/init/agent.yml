# Clears a conflict by rule, else with AGENT_TITLE, which also repairs a failed check.
# Then it checks the result, pushes it, and says on the pull request what was done.
# Needs the secrets AGENT_SECRET and APP_PRIVATE_KEY, the variable APP_CLIENT_ID, and a workflow that
# runs merge-gate with `dispatch-event: fix-conflict`.
name: merge-gate agent
on:
  repository_dispatch:
    types: [fix-conflict]
permissions: {}
concurrency:
  group: merge-gate-agent-${{ github.event.client_payload.pullRequestNumber }}
env:
  PR: ${{ github.event.client_payload.pullRequestNumber }}
jobs:
  resolve:
    runs-on: ubuntu-latest
    timeout-minutes: 45 # the App's token lasts an hour
    environment: landing # holds the secrets
    steps:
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
          # permission-members: read # without it, naming a team in the autopilot's `escalate` notifies nobody
      # Set up here whatever your tests and lock files need.
      - run: pipx install git+https://github.com/OWNER/merge-gate@v1
