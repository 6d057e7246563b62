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
          permission-contents: write
          permission-pull-requests: write
          permission-checks: read
          permission-statuses: read
          permission-actions: read
      - uses: OWNER/merge-gate@v1
        with:
          mode: land
          github-token: ${{ steps.app.outputs.token }}
          pr: ${{ inputs.pr }}
          method: squash
          checks: markers,undone # the pull request's own checks have built and tested it
          delete-branch: true
