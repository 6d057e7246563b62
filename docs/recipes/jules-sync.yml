# Merges main back into jules, so that the agents there see today's code.
name: Sync jules
on:
  push:
    branches: [main]
permissions: {}
concurrency:
  group: jules-sync
jobs:
  sync:
    if: vars.JULES_PAUSED != 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: write # landing on jules
    steps:
      - uses: OWNER/merge-gate@v2
        with:
          mode: land
          head: main
          base: jules
          method: merge # whatever the config says, since jules must keep the history of main
          checks: markers
          allow-untested: true # main has had its own checks
