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
jobs:
  resolve:
    runs-on: ubuntu-latest
    timeout-minutes: 45 # the App's token lasts an hour
    environment: landing # holds the secrets
    steps:
      - uses: actions/setup-node@v7 # for the agent
        with:
          node-version: lts/*
          package-manager-cache: false
      - name: Install AGENT_TITLE
        run: |
          npm install --global --prefix "$RUNNER_TEMP/agent" AGENT_PACKAGE
          echo "$RUNNER_TEMP/agent/bin" >> "$GITHUB_PATH"
          # A script keeps this Node, whichever one the project sets up below.
          program=$(realpath "$RUNNER_TEMP/agent/bin/AGENT_PROGRAM")
          if [ "$(head -c 2 "$program")" = '#!' ]; then
            sed -i "1s|^#!.* node|#!$(command -v node)|" "$program"
          fi
      # Set up here whatever else your tests and lock files need.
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
      - uses: OWNER/merge-gate/runner@v2
        env:
          AGENT_KEY_VARIABLE: ${{ secrets.AGENT_SECRET }}
        with:
          mode: resolve
          pr: ${{ github.event.client_payload.pullRequestNumber }}
          agent: >-
            AGENT_COMMAND
          push: true
          github-token: ${{ steps.app.outputs.token }}
          brief: true
