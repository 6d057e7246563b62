- id: merge-gate
  name: merge-gate
  description: Stops a push whose branch would conflict with the base.
  entry: merge-gate hook --format text
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: 3.2.0
