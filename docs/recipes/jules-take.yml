# Takes one issue, commits its removal, and only then starts an agent. A second run finds the issue gone.
name: Take an issue
on:
  workflow_dispatch:
    inputs:
      issue:
        description: The issue's id, or its file's path
        required: true
permissions: {}
concurrency:
  group: jules-take-${{ inputs.issue }}
jobs:
  take:
    runs-on: ubuntu-latest
    permissions:
      contents: write # landing on jules
    env:
      BRANCH: jules-decider-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: jules
          persist-credentials: false
      - id: take
        uses: OWNER/merge-gate@v2
        with:
          mode: tasks
          action: take
          id: ${{ inputs.issue }}
      - run: |
          git switch -c "$BRANCH"
          git add .jules
          git -c user.name=merge-gate -c user.email=merge-gate@localhost commit -m "Take an issue"
      - uses: OWNER/merge-gate@v2
        with:
          mode: land
          head: ${{ env.BRANCH }}
          base: jules
          auto: true
          checks: markers
          allow-untested: true # the policy lets only queue files through
      - env:
          AGENT_COMMAND: ${{ vars.AGENT_COMMAND }} # starts your agent, which reads its task on stdin
          PROMPT: ${{ steps.take.outputs.task-directive }}
        run: printf '%s' "$PROMPT" | sh -c "${AGENT_COMMAND:?Set this repository variable.}"
