# A plain `git merge` as a check. When it fails, the Action turns what it left into a directive.
name: Merge check

on:
  # Not pull_request: GitHub starts no such run while a pull request conflicts.
  push:
    branches-ignore: [main, "gh-readonly-queue/**"]

permissions: {}

concurrency:
  group: merge-check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  merge:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: read # to name the pull request in the directive
    steps:
      # The Action has a checkout of its own, since the merge may leave markers in its code.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: work
          fetch-depth: 0
          persist-credentials: false
      - id: merge
        working-directory: work
        env:
          BASE: ${{ github.event.repository.default_branch }}
        run: git -c user.name=merge-check -c user.email=merge-check@localhost merge --no-commit --no-ff "origin/$BASE"
      - if: failure() && steps.merge.outcome == 'failure'
        uses: ./
        with:
          mode: format-ci
          working-directory: work
          # "After a failed merge check" writes to the pull request.
          comment: false
          label: none
