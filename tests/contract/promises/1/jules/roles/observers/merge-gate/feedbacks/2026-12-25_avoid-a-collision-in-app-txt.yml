version: 1
observer: merge-gate
date: '2026-12-25'
fingerprint: 2ada5df67f72
title: Avoid a collision in app.txt
reason: One of the two is a draft.
problem:
  category: collision
  base: main
  base_sha: 1a940ec34fc656afe915ca3b35db6c4eb1155cc8
  subjects:
  - head_sha: 2e571d3a11e52fb42aba0311679095a7857b8f6a
    pr: 1
    branch: b1
  - head_sha: 155489364a233b9fcf5bb46dd1f8557bc091cd79
    pr: 2
    branch: b2
  paths:
  - app.txt
  signature: 92b2001763f781e1
