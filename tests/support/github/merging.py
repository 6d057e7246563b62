"""What GitHub commits for a pull request: its merge, and the update of its branch."""

from tests.support.github.commits import AGENT
from tests.support.github.routing import FORBIDDEN, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply

METHOD_SETTINGS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
NOT_MERGEABLE = Reply(405, {"message": "Pull Request is not mergeable"})


class Merging(Routing):
    def merge(self, number, method="merge", message=None):
        """As someone whom no rule stops."""
        pull = self.pulls[number]
        tip = self.tip(pull.base)
        tree = self.merged_tree(tip, pull.head_sha)
        if not tree:
            return NOT_MERGEABLE
        if method == "rebase":
            sha = self._rebase(pull.head_sha, tip)
        else:
            parents = [tip, pull.head_sha] if method == "merge" else [tip]
            sha = self.write_commit(tree, parents, message or f"{pull.title} (#{number})")
        if not sha:
            return Reply(405, {"message": "This branch can't be rebased"})
        self.close(number, merge_sha=sha)
        self.move_branch(pull.base, sha)
        return Reply(200, {"sha": sha, "merged": True, "message": "Pull Request successfully merged"})

    def _rebase(self, head, tip):
        """Merge commits are left out, and with them what they resolved. None if a commit does not apply."""
        for commit in self.origin.git("rev-list", "--reverse", "--no-merges", f"{tip}..{head}").split():
            # With the commit's own parent, a merge takes that as the ancestor.
            onto = self.origin.git("commit-tree", "-m", "Onto", "-p", f"{commit}^", f"{tip}^{{tree}}")
            tree = self.merged_tree(onto, commit)
            if not tree:
                return None
            tip = self.write_commit(tree, [tip], self.origin.git("show", "-s", "--format=%B", commit), committer=AGENT)
        return tip

    @route("PUT", r"REPO/pulls/(\d+)/merge")
    def _merge(self, request, number):
        pull, body = self.pulls[number], request.json
        if body["sha"] != pull.head_sha:
            return Reply(409, {"message": "Head branch was modified. Review and try the merge again."})
        if pull.state != "open" or pull.draft:
            return NOT_MERGEABLE
        if pull.is_in_native_stack:
            return Reply(403, {"message": "Merging stacked PRs via this endpoint is not supported"})
        method = body["merge_method"]
        if self.settings.get(METHOD_SETTINGS[method]) is False:
            return Reply(405, {"message": f"{method.capitalize()} commits are not allowed on this repository."})
        if refusal := self.refusal_of_merge(pull, method):
            return Reply(405, {"message": f"Repository rule violations found\n\n{refusal}\n\n"})
        message = f"{body['commit_title']}\n\n{body.get('commit_message', '')}" if "commit_title" in body else None
        return self.merge(number, method, message)

    @route("PUT", r"REPO/pulls/(\d+)/update-branch")
    def _update_branch(self, request, number):
        pull, body = self.pulls[number], (request.body and request.json) or {}
        tip = self.tip(pull.base)
        if pull.head_repo != SLUG and not pull.maintainer_can_modify:
            return FORBIDDEN
        if body.get("expected_head_sha", pull.head_sha) != pull.head_sha:
            return Reply(422, {"message": "expected head sha didn't match current head ref."})
        if self.holds(pull.head_sha, tip):
            return Reply(422, {"message": "There are no new commits on the base branch."})
        tree = self.merged_tree(pull.head_sha, tip)
        if not tree:
            return Reply(422, {"message": "merge conflict between base and head"})
        message = f"Merge branch '{pull.base}' into {pull.branch}"
        self.move_branch(pull.branch, self.write_commit(tree, [pull.head_sha, tip], message, self.own_identity))
        return Reply(202, {"message": "Updating pull request branch.", "url": f"{self.url}/{SLUG}/pull/{number}"})
