version: 1
observer: merge-gate
fingerprint: 6860ef2a3707
taken_at: '2026-12-25T21:03:59+00:00'
branch: jules-implementer-6860ef2a3707-fix-the-failed-checks-of-pr-3
problem:
  category: validation
  base: main
  base_sha: 1a940ec34fc656afe915ca3b35db6c4eb1155cc8
  subjects:
  - head_sha: bdce8097ffcf4a0afb11684dc6b507f55039766a
    pr: 3
    branch: b3
  paths:
  - m
  signature: da73cbe02840b497
  validation:
    status: failed
    checks:
    - name: merge
      status: passed
    - name: markers
      status: failed
      message: 1 finding.
      findings:
      - file_path: m
        line: 1
        message: 'A conflict marker is left in: >>>>>>> main'
    - name: undone
      status: passed
    - name: build
      status: skipped
      message: No build command is set, and none was detected.
    - name: test
      status: skipped
      message: No test command is set, and none was detected.
