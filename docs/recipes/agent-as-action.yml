# Fixes a pull request with an agent that is an Action. Use it in place of the workflow that `init --agent` writes.
# The agent only edits files, so give it no token that can write. It may need to be told that a bot can start it.
# Unlike a CLI, it is started even where the rules have left nothing to edit.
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
      # Set up here whatever your tests and lock files need.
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
      - id: task
        uses: OWNER/merge-gate/runner@v2
        with:
          mode: resolve
          pr: ${{ github.event.client_payload.pullRequestNumber }}
          prepare: work
          push: true
          github-token: ${{ steps.app.outputs.token }}
      - id: agent
        if: steps.task.outputs.status == 'prepared'
        continue-on-error: true
        uses: VENDOR/agent-action@v1 # zizmor: ignore[unpinned-uses] a placeholder: pin yours to a commit
        with:
          prompt: Do the task in work/.merge-gate-resolve/task.md. Its paths are relative to the folder work.
      - if: steps.agent.outcome == 'success'
        uses: OWNER/merge-gate/runner@v2
        with:
          mode: resolve
          pr: ${{ github.event.client_payload.pullRequestNumber }}
          working-directory: ${{ runner.temp }} # away from any git config that the agent wrote
          continue: ${{ github.workspace }}/work
          push: true
          github-token: ${{ steps.app.outputs.token }}
      - if: steps.agent.outcome == 'failure' # with an agent that fails too, a person is told and no attempt counts
        uses: OWNER/merge-gate/runner@v2
        with:
          mode: resolve
          pr: ${{ github.event.client_payload.pullRequestNumber }}
          working-directory: ${{ runner.temp }}
          agent: echo "Its Action failed in run $GITHUB_RUN_ID."; exit 1
          push: true
          github-token: ${{ steps.app.outputs.token }}
