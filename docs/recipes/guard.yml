# Checks whatever reaches main, reverts the commit that broke it, and tells that commit's pull request.
name: Guard
on:
  push:
    branches: [main]
permissions: {}
concurrency:
  group: guard-${{ github.sha }} # one group for all would drop waiting runs, and their commits with them
jobs:
  guard:
    runs-on: ubuntu-latest
    permissions:
      contents: write # the revert
      pull-requests: write # the comment
    steps:
      - uses: OWNER/merge-gate@v2
        with:
          mode: guard
          revert: true
