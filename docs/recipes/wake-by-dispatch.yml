# Receives the event that `dispatch-event: fix-conflict` sends, once per conflict and attempt.
# The sending job needs `contents: write`.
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
    steps:
      - env:
          DIRECTIVE: ${{ github.event.client_payload.taskDirective }}
        run: printf '%s' "$DIRECTIVE" | your-agent
