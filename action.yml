name: merge-gate
description: Finds merge conflicts between coding agents and turns each into a task that an agent can finish.
branding:
  icon: git-merge
  color: green

inputs:
  mode:
    description: A command's name, or `auto` to choose one from the inputs and the event.
    default: auto
  github-token:
    description: Reads the repository and writes comments, labels and statuses.
    default: ${{ github.token }}
  working-directory:
    description: The checkout, relative to the workspace. With no checkout, history is fetched.
  repo:
    description: OWNER/NAME. The default is the workflow's repository.
  remote:
    description: The checkout's remote to fetch from. The default is origin.
  no-fetch:
    description: Use only the checkout's own history.
  base:
    description: The branch that work lands on, or a commit id. The default comes from the event.
  head:
    description: The branch or commit to judge. The default comes from the event, else the working tree.
  pr:
    description: The pull request, as 42, `#42` or its URL. The default comes from the event.
  sha:
    description: The failing commit, for format-ci. The default comes from the event.
  patch:
    description: A patch to judge in place of a branch, as a path in the working directory or as text.
  patch-base:
    description: The commit that the patch was made from. The default is HEAD.
  session-id:
    description: A Jules session to judge in place of a branch.
  jules-api-key:
    description: The key that reads `session-id`.
  resolved:
    description: For rebaseline, the paths whose version on the branch is the resolution, one a line.
  branch:
    description: For rebaseline, the new local branch to write.
  output-patch:
    description: For rebaseline, the patch file to write.
  refs:
    description: For scan, refs or globs to scan in place of the open pull requests.
  worktrees:
    description: For scan, scan the checkout's worktrees in place of the open pull requests.
  method:
    description: How changes land, `merge` (the default) or `squash`; to land a pull request, also `rebase`.
  only-label:
    description: For scan, only the pull requests that have this label.
  verify:
    description: For scan, also build and test the plan.
  all-files:
    description: For validate, judge every tracked file of the head as it stands.
  checks:
    description: The checks to run, of markers, undone, build and test. The default is all of them.
  build:
    description: The command that builds the merged result. The image has only Python and git.
  test:
    description: The command that tests the merged result.
  timeout:
    description: Seconds that each of those two commands may take.
  auto:
    description: For land, land only what the base's policy lets land unattended.
  allow-untested:
    description: For land, go on although no test ran and no check is green.
  allow-undone:
    description: For land, go on although the work takes back what had landed.
  delete-branch:
    description: For land, then delete the branch where that is safe.
  attempts:
    description: For land, how often to start over while the base or the head keeps moving. The default is 10.
  since:
    description: For guard, the base's tip before the commits to look at. The default is the push's `before`.
  revert:
    description: For guard, push a revert of the first bad commit, if the revert passes.
  landing-id:
    description: For reconcile, one landing. The default is all of them.
  apply:
    description: For cleanup, remove what has landed.
  discard-ignored:
    description: For cleanup, also remove a worktree that holds ignored files.
  exchange:
    description: The file queue's folder, such as .jules/exchange. Commands that judge record their findings there.
  action:
    description: For tasks, one of triage, list (the default), take and reject.
  id:
    description: For tasks take and reject, the issue's id or its file's path.
  run:
    description: For tasks take, a command that gets the prompt on stdin.
  reason:
    description: For tasks reject, why.
  strict:
    description: For pre-push, also block on files that both sides changed and that merge cleanly.
  comment:
    description: Keep one comment on the pull request up to date.
    default: "true"
  label:
    description: The label that a pull request has while it conflicts, or `none`.
    default: merge-conflict
  commit-status:
    description: Set the `merge-gate` commit status on every judged head.
    default: "false"
  mention:
    description: Wake this @name with a short new comment, once per conflict and attempt.
  dispatch-event:
    description: Wake an agent with a repository_dispatch of this type, once per conflict and attempt.
  max-wakes:
    description: How many pull requests may wake an agent in one run. Later runs wake the rest.
    default: "5"
  allow-forks:
    description: Let a fork's pull request wake an agent.
    default: "false"
  fail-on-conflict:
    description: Fail the step on a conflict. The default is true for one pull request or branch, false for a scan.
  output-file:
    description: Write the uncut report to this path, relative to the workspace.
  dry-run:
    description: Judge, but write nothing to GitHub.
  paused:
    description: When true, a scheduled run says so and does nothing.

outputs:
  status:
    description: The report's status, or `error`, or `skipped`.
  directive:
    description: The report as one line of JSON, cut to stay valid and under 100 KB.
  task-directive:
    description: The task for an agent, as text. Empty when there is nothing to do.
  priority:
    description: "`critical` when there is something to fix, else `standard`."
  conflict-count:
    description: The number of conflicts.
  conflict-files:
    description: The conflicted paths, as a JSON array.
  matrix:
    description: 'For a scan, one row per broken pull request: {"include": [{"pr", "headSha", "base", "status"}]}.'

runs:
  using: docker
  image: Dockerfile
