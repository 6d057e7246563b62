"""One repository on GitHub: its pull requests, and the way to their CI, comments, reviews and rules."""

from collections.abc import Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote

from github.PullRequest import PullRequest

from merge_gate.adapters.github.calls import call
from merge_gate.adapters.github.ci import Ci
from merge_gate.adapters.github.comments import Comments
from merge_gate.adapters.github.connection import PAGE_SIZE, READ_PULLS, WRITE_PULLS, Connection, time_in
from merge_gate.adapters.github.errors import GitHubError
from merge_gate.adapters.github.reviews import Reviews
from merge_gate.adapters.github.rules import Rules
from merge_gate.model.context import Context
from merge_gate.model.event import value_at
from merge_gate.model.github import Pull, PullEvent


class GitHubClient(Connection):
    def __init__(self, context: Context, slug: str) -> None:
        super().__init__(context, slug)
        self.ci = Ci(self)
        self.comments = Comments(self)
        self.reviews = Reviews(self)
        self.rules = Rules(self)
        self._last_seen: dict[int, Pull] = {}
        self._retargeted: set[int] = set()
        self._as_last_listed: list[Pull] = []

    def pull(self, number: int) -> Pull:
        pull = call(f"read PR #{number} of {self.slug}", READ_PULLS, lambda: self.as_pull(self.repo.get_pull(number)))
        self._last_seen[number] = pull
        return pull

    def pull_as_last_seen(self, number: int) -> Pull:
        return self._last_seen.get(number) or self.pull(number)

    def retarget(self, number: int, base: str) -> None:
        self.send(f"retarget PR #{number} to {base}", WRITE_PULLS, "PATCH", f"pulls/{number}", {"base": base})
        self._retargeted.add(number)

    def open_pulls(self, *, base: str | None = None, head: str | None = None) -> list[Pull]:
        """Oldest first, and without our batches. `head` is a branch of the repository itself."""
        filters: dict[str, Any] = {name: value for name, value in (("base", base), ("head", head)) if value}
        listed = self.list_pulls(f"list the pull requests of {self.slug}", state="open", direction="asc", **filters)
        # A pull request that is opened between two pages can shift another onto both.
        pulls = {pull.number: pull for pull in listed if base in (None, pull.base)}
        if not head:
            unlisted = [pull for pull in self._as_last_listed if base not in (None, pull.base)]
            self._as_last_listed = [*unlisted, *pulls.values()]
        return [pulls[number] for number in sorted(pulls) if not pulls[number].is_a_batch]

    @property
    def pulls_as_last_listed(self) -> list[Pull]:
        return [pull for pull in self._as_last_listed if not pull.is_a_batch]

    @property
    def batches_as_last_listed(self) -> list[Pull]:
        return [pull for pull in self._as_last_listed if pull.is_a_batch]

    def list_pulls(self, action: str, most: int | None = None, **query: str) -> list[Pull]:
        if "head" in query:
            query["head"] = f"{self.slug.partition('/')[0]}:{query['head']}"
        return call(action, READ_PULLS, lambda: list(map(self.as_pull, islice(self.repo.get_pulls(**query), most))))

    def pulls_from(self, branch: str, most: int | None = None) -> list[Pull]:
        """In any state and the latest first, those whose head is this branch of the repository itself."""
        query = {"state": "all", "head": branch, "sort": "created", "direction": "desc"}
        pulls = self.list_pulls(f"find the pull requests of {branch}", most, **query)
        return [pull for pull in pulls if _is_from(pull, branch)]

    def open_pulls_using(self, branch: str) -> list[Pull]:
        """Those that deleting the branch would close, as their base or their head. Our batches are left out."""
        pulls = self.list_pulls(f"list the pull requests of {self.slug}", PAGE_SIZE, state="open")
        if len(pulls) == PAGE_SIZE:  # there may be many more, so ask for just these
            pulls = self.open_pulls(base=branch) + self.open_pulls(head=branch)
        using = {pull.number: pull for pull in pulls if pull.base == branch or _is_from(pull, branch)}
        return [using[number] for number in sorted(using) if not using[number].is_a_batch]

    def pull_that_brought(self, sha: str, base: str) -> Pull | None:
        commit = self.repo.get_commit(sha)
        pulls = call(
            f"find the pull request of {sha[:7]}", READ_PULLS, lambda: list(map(self.as_pull, commit.get_pulls()))
        )
        return next((pull for pull in pulls if pull.merged_sha and pull.base == base), None)

    def as_pull(self, pull: PullRequest) -> Pull:
        head_repo = pull.head.repo.full_name if pull.head.repo else None
        own_repo = pull.base.repo.full_name if pull.base.repo else self.slug
        # Reading an attribute that the answer lacks would cost another request.
        answer = pull._rawData
        return Pull(
            number=pull.number,
            title=pull.title,
            base=pull.base.ref,
            head_ref=pull.head.ref,
            head_sha=pull.head.sha,
            head_repo=head_repo,
            is_fork=(head_repo or "").lower() != own_repo.lower(),
            is_open=pull.state == "open",
            is_draft=bool(pull.draft),
            merged_sha=(pull.merge_commit_sha or pull.head.sha) if pull.merged_at else None,
            labels=frozenset(label.name.lower() for label in pull.labels or ()),
            default_branch=value_at(answer, "base.repo.default_branch"),
            is_in_native_stack=bool(answer.get("stack")),
            is_just_retargeted=pull.number in self._retargeted,
            author=value_at(answer, "user.login"),
            updated_at=time_in(answer, "updated_at"),
            merge_state=answer.get("mergeable_state"),
            body=answer.get("body") or "",
            created_at=time_in(answer, "created_at"),
        )

    def open_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        def create() -> Pull:
            return self.as_pull(self.repo.create_pull(base=base, head=branch, title=title, body=body))

        return self.write(f"open a pull request for {branch}", WRITE_PULLS, create, repeatable=False)

    def edit_pull(self, number: int, body: str | None, *, closes: bool) -> None:
        fields = {"body": body} if body else {}
        if closes:
            fields["state"] = "closed"
        try:
            self.send(f"{'close' if closes else 'edit'} PR #{number}", WRITE_PULLS, "PATCH", f"pulls/{number}", fields)
        except GitHubError as error:
            # One that has been merged meanwhile cannot be closed.
            if error.recoverable or not closes or self.pull(number).is_open:
                raise

    def merge_pull(self, number: int, head_sha: str, method: str, message: str | None) -> str | None:
        """The commit that landed, where the answer names it. Without `message`, GitHub writes one."""
        body = {"sha": head_sha, "merge_method": method}
        if message:
            title, _, rest = message.partition("\n")
            body |= {"commit_title": title, "commit_message": rest.strip()}
        answer = self.send(
            f"merge PR #{number}", "contents: write", "PUT", f"pulls/{number}/merge", body, repeatable=False
        )
        return answer.get("sha") if isinstance(answer, dict) and answer.get("merged") else None

    def update_branch(self, number: int, head_sha: str) -> None:
        """GitHub merges the base into it a moment later, if that is still its head. It signs the commit."""
        action, body = f"bring PR #{number} up to date", {"expected_head_sha": head_sha}
        self.send(action, WRITE_PULLS, "PUT", f"pulls/{number}/update-branch", body, repeatable=False)

    def add_label(self, number: int, name: str) -> None:
        permission = "pull-requests: write`, and to create the label `issues: write"
        self.write(f"label PR #{number}", permission, lambda: self.repo.get_issue(number).add_to_labels(name))

    def remove_label(self, number: int, name: str) -> None:
        self.delete(f"remove the label from PR #{number}", f"issues/{number}/labels/{quote(name, safe='')}")

    def events(self, pull: Pull) -> list[PullEvent]:
        """They are read once a run, and again for a new head or base."""
        return self.once(("events", pull.number, pull.base, pull.head_sha), lambda: self._read_events(pull.number))

    def labellers(self, number: int, label: str) -> list[str]:
        """The accounts that have ever put this label on the pull request, the latest last."""
        events = self.once(("events", number), lambda: self._read_events(number))
        return [each.actor for each in events if each.kind == "labeled" and each.label == label.lower() and each.actor]

    def _read_events(self, number: int) -> list[PullEvent]:
        events = []
        for each in self.listing_if_served(f"read the events of PR #{number}", READ_PULLS, f"issues/{number}/events"):
            label = (value_at(each, "label.name") or "").lower()
            events.append(
                PullEvent(each.get("event", ""), time_in(each, "created_at"), value_at(each, "actor.login"), label)
            )
        return events

    def dispatch(self, event_type: str, payload: dict[str, Any]) -> None:
        body = {"event_type": event_type, "client_payload": payload}
        self.send(f"send the '{event_type}' event", "contents: write", "POST", "dispatches", body, repeatable=False)

    def merged_pulls(self, base: str, most: int) -> list[Pull]:
        """Those among the `most` closed ones that changed last."""
        action = "list the merged pull requests"
        closed = self.list_pulls(action, most, state="closed", base=base, sort="updated", direction="desc")
        return [pull for pull in closed if pull.merged_sha and pull.base == base]

    def make_signed_commit(self, message: str, tree: str, parents: Sequence[str]) -> str | None:
        """None if GitHub did not sign it. It signs only what an App commits without naming an author."""
        body = {"message": message, "tree": tree, "parents": list(parents)}
        answer = self.send("have a commit signed", "contents: write", "POST", "git/commits", body)
        return str(answer["sha"]) if value_at(answer, "verification.verified") is True else None

    def account_id(self, login: str) -> int | None:
        _, answer = self.get(f"look up {login}", "metadata: read", f"/users/{quote(login, safe='')}", {})
        number = value_at(answer, "id")
        return number if isinstance(number, int) else None


def _is_from(pull: Pull, branch: str) -> bool:
    return pull.head_ref == branch and not pull.is_fork
