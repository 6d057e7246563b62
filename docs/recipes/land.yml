# Lands one pull request once its checks are green. If a run is cut short, run it again.
name: Land
on:
  workflow_dispatch:
    inputs:
      pr:
        description: The pull request
        required: true
permissions: {}
concurrency:
  group: land-${{ inputs.pr }}
jobs:
  land:
    runs-on: ubuntu-latest
    environment: landing # holds the key, and can limit which branches may use it
    steps:
      # A merge made with the workflow's own token would start no scan, guard or deploy.
      - id: app
        uses: actions/create-github-app-token@v3.1.1
        with:
          client-id: ${{ vars.APP_CLIENT_ID }}
          private-key: ${{ secrets.APP_PRIVATE_KEY }}
          permission-contents: write # the merge, and deleting the branch
          permission-pull-requests: write # reviews, retargeting a stacked pull request, and the label
          permission-checks: read # check runs
          permission-statuses: read # commit statuses
          permission-actions: read # workflows that are queued or failed to start
      - uses: OWNER/merge-gate@v2
        with:
          mode: land
          github-token: ${{ steps.app.outputs.token }}
          pr: ${{ inputs.pr }}
          checks: markers,undone # the pull request's own checks have built and tested it
          require-check: test* # name yours, so that one that has not started is waited for
          delete-branch: true
          paused: ${{ vars.MERGE_GATE_PAUSED }} # set this variable to true to stop all landing
