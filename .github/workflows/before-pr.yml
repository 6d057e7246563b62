# The gate as a step. A step after it, such as one that opens the pull request, runs only if the work merges.
name: Before a pull request

on:
  push:
    branches-ignore: [main, "gh-readonly-queue/**"]

permissions: {}

concurrency:
  group: before-pr-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    # Read only, because this runs the branch's own copy of the Action.
    permissions:
      contents: read
      pull-requests: read # to find the base, once the branch has a pull request
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          mode: pre-push
          comment: false
          label: none
