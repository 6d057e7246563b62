# Starts the autopilot when a label, a review or the end of a draft is the last thing that a pull request waited for.
# These events do not run on the default branch, and so may not have the App's key. But the end of this workflow does.
name: merge-gate relay
on:
  # GitHub raises neither for a pull request that conflicts, which waits for the timer. In a private repository,
  # pull_request_target in place of pull_request reaches those too.
  pull_request:
    types: [labeled, unlabeled, ready_for_review]
  pull_request_review:
    types: [submitted, dismissed]
permissions: {}
jobs:
  merge-gate-relay:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      # It does nothing. By these words a landing knows the job for its own, and takes it for no check.
      - run: ": merge-gate land runs next"
