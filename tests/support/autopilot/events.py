"""The events that GitHub raises, found by comparing its state with the last look."""

from typing import NamedTuple


class _Seen(NamedTuple):
    head: str
    labels: frozenset
    is_draft: bool
    reviews: int


class Events:
    def __init__(self, github):
        self._github = github
        self._tip = github.tip(github.project.default)
        self._pulls = {}
        self._dispatches = 0
        self._statuses = set()

    def new(self):
        """Each one's name and payload."""
        github, base = self._github, self._github.project.default
        found = []
        if github.tip(base) != self._tip:
            found.append(("push", {"ref": f"refs/heads/{base}", "before": self._tip, "after": github.tip(base)}))
            self._tip = github.tip(base)
        for pull in github.open_pulls():
            found += self._of_pull(pull)
        for sha, statuses in github.statuses.items():
            for status in statuses:
                if status["id"] not in self._statuses:
                    self._statuses.add(status["id"])
                    found.append(("status", status | {"sha": sha}))
        for dispatch in github.dispatches[self._dispatches :]:
            found.append(("repository_dispatch", dispatch | {"action": dispatch["event_type"]}))
        self._dispatches = len(github.dispatches)
        return found

    def _of_pull(self, pull):
        github, before = self._github, self._pulls.get(pull.number)
        now = self._pulls[pull.number] = _Seen(pull.head_sha, frozenset(pull.labels), pull.draft, len(pull.reviews))
        if now == before:
            return []
        actions = [] if before else [{"action": "opened"}]
        before = before or now._replace(labels=frozenset(), reviews=0)
        actions += [{"action": "synchronize"}] * (now.head != before.head)
        actions += [{"action": "ready_for_review"}] * (before.is_draft and not now.is_draft)
        actions += [{"action": "labeled", "label": {"name": name}} for name in sorted(now.labels - before.labels)]
        actions += [{"action": "unlabeled", "label": {"name": name}} for name in sorted(before.labels - now.labels)]
        found = [("pull_request_target", action) for action in actions]
        # The others run on the merge of head and base, so a conflict stops them.
        if github.merged_tree(github.tip(pull.base), pull.head_sha):
            found += [("pull_request", action) for action in actions]
            for review in pull.reviews[before.reviews :]:
                state = review["state"].lower()
                found.append(("pull_request_review", {"action": "submitted", "review": review | {"state": state}}))
        return [(name, event | {"pull_request": github.pull_json(pull.number)}) for name, event in found]
