# Builds and tests the merged result with the runner's toolchains, which the Docker Action lacks.
# The branch's code runs here, so the job has no write permission.
name: Validate
on:
  pull_request:
permissions: {}
concurrency:
  group: validate-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  validate:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # to learn the base
    steps:
      # Set up here whatever your tests need.
      - uses: OWNER/merge-gate/runner@v2
        with:
          mode: validate
          pr: ${{ github.event.pull_request.number }}
          comment: false
          label: none
