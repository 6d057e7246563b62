# For a self-hosted runner whose checkout, and so its landing records, outlives the job.
name: Reconcile
on:
  workflow_dispatch:
permissions: {}
concurrency:
  group: reconcile
jobs:
  reconcile:
    runs-on: self-hosted
    permissions:
      contents: write # deleting a landed branch
      pull-requests: write # clearing its label, and retargeting its children
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: OWNER/merge-gate@v2
        with:
          mode: reconcile
