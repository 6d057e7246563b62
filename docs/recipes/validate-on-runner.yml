# Builds and tests the merged result with the runner's toolchains, which the Action's image lacks.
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
      - run: pipx install git+https://github.com/OWNER/merge-gate@v1
      - env:
          GITHUB_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
        run: merge-gate validate --pr "$PR" --format text
