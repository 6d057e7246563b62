name: merge-gate
on:
  push:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: merge-gate-${{ github.ref }}
jobs:
  gate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # the comment and the label
      issues: write # creating the label, the first time
    steps:
      - uses: OWNER/merge-gate@v1
        with:
          paused: ${{ vars.JULES_PAUSED }}
