# Scans, triages, and lands the queue's changes on the jules branch by its policy.
name: Observe
on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: jules-observe
jobs:
  observe:
    runs-on: ubuntu-latest
    permissions:
      contents: write # landing on jules
      pull-requests: read # the scan
      checks: read # with the next two, whose CI has failed
      statuses: read
      actions: read
    env:
      BRANCH: jules-observer-${{ github.run_id }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: jules
          persist-credentials: false
      - id: scan
        uses: OWNER/merge-gate@v2
        with:
          mode: scan
          exchange: .jules/exchange
          comment: false
          label: none
          paused: ${{ vars.JULES_PAUSED }}
      - if: steps.scan.outputs.status != 'skipped'
        uses: OWNER/merge-gate@v2
        with:
          mode: tasks
          action: triage
      - id: commit
        run: |
          if [ -n "$(git status --porcelain .jules)" ]; then
            git switch -c "$BRANCH"
            git add .jules
            git -c user.name=merge-gate -c user.email=merge-gate@localhost commit -m "Update the queue"
            echo "changed=true" >> "$GITHUB_OUTPUT"
          fi
      - if: steps.commit.outputs.changed
        uses: OWNER/merge-gate@v2
        with:
          mode: land
          head: ${{ env.BRANCH }}
          base: jules
          auto: true
          checks: markers
          allow-untested: true # the policy lets only queue files through
