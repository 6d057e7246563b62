version: 1
observer: merge-gate
id: 2c70106311c0
created_at: '2026-12-25T21:03:59+00:00'
title: Repair main
affected_areas: []
problem:
  category: broken-base
  base: main
  base_sha: 1a940ec34fc656afe915ca3b35db6c4eb1155cc8
  signature: d9efd402028245c7
  validation:
    status: failed
    checks:
    - name: merge
      status: passed
    - name: markers
      status: passed
    - name: undone
      status: passed
    - name: build
      status: skipped
      message: No build command is set.
    - name: test
      status: failed
      message: It exited with status 1. The base was already failing.
      findings:
      - message: It exited with status 1. The base was already failing.
      command: 'false'
      exit_status: 1
      base_fails: true
  flags: ' --test false'
