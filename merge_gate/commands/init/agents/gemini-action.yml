# Clears a conflict by rule, else with Gemini CLI's Action, then checks the result and pushes it.
# Needs the secrets GEMINI_API_KEY and APP_PRIVATE_KEY, the variable APP_CLIENT_ID, and a workflow that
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
    permissions:
      contents: read # all that the agent's step gets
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
      # Set up here whatever your tests and lock files need.
      - run: pipx install git+https://github.com/OWNER/merge-gate@v1
      - id: rules
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --push --brief --format text
      - if: steps.rules.outcome == 'failure'
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --prepare work --brief --format text
      - if: steps.rules.outcome == 'failure'
        uses: google-github-actions/run-gemini-cli@v0
        env:
          GEMINI_CLI_TRUST_WORKSPACE: "true" # or it would not read the settings below
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          # This Action approves every tool call, so only the tools for files are offered.
          settings: '{"tools": {"core": ["read_file", "write_file", "replace", "glob", "grep_search", "list_directory"]}}'
          prompt: Do the task in work/.merge-gate-resolve/task.md. Its paths are relative to the folder work.
      - if: steps.rules.outcome == 'failure'
        working-directory: ${{ runner.temp }} # away from any git config that the agent may have written
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --continue "$GITHUB_WORKSPACE/work" --push --brief --format text
