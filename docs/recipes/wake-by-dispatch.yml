# Hands the whole directive to an agent that runs git itself. Nothing judges its work before it pushes.
# The repository variable AGENT_COMMAND starts that agent, which reads its task on stdin.
# Another workflow must run merge-gate with `dispatch-event: fix-conflict` and `contents: write`.
name: Wake an agent
on:
  repository_dispatch:
    types: [fix-conflict]
permissions: {}
concurrency:
  group: wake-${{ github.event.client_payload.pullRequestNumber }}
jobs:
  fix:
    runs-on: ubuntu-latest
    environment: landing # holds the key
    steps:
      # A push made with the workflow's own token would start no CI.
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write # the push
          permission-workflows: write # a merge that brings in a changed workflow
          permission-pull-requests: read
          permission-actions: read # the log of a job that has failed
      - run: pipx install git+https://github.com/OWNER/merge-gate@v2 # the task has the agent run this command
      - uses: actions/checkout@v7 # zizmor: ignore[artipacked] the agent pushes with this token
        with:
          ref: ${{ github.event.client_payload.headRef }}
          fetch-depth: 0
          token: ${{ steps.app.outputs.token }}
      - env:
          AGENT_COMMAND: ${{ vars.AGENT_COMMAND }}
          DIRECTIVE: ${{ github.event.client_payload.taskDirective }} # through env, never inside `run`
        run: printf '%s' "$DIRECTIVE" | sh -c "${AGENT_COMMAND:?Set this repository variable.}"
