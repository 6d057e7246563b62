"""Commits, their signatures, refs and accounts."""

from tests.support.github.routing import NOT_FOUND, Routing, route
from tests.support.repos import git_environment
from tests.support.server import Reply

SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n verified\n -----END PGP SIGNATURE-----\n"
GITHUB = "GitHub <noreply@github.com>"
AGENT = "agent <agent@example.com>"
USER_ID = 41898282


def _invalid(message):
    return Reply(422, {"message": message})


def _identity(person):
    return f"{person['name']} <{person['email']}>"


class Commits(Routing):
    def write_commit(self, tree, parents, message, author=AGENT, committer=GITHUB):
        """GitHub signs what it commits."""
        date = git_environment()["GIT_AUTHOR_DATE"]
        rows = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        rows += [f"author {author} {date}", f"committer {committer} {date}"]
        signature = SIGNATURE if committer == GITHUB else ""
        text = "".join(f"{row}\n" for row in rows) + f"{signature}\n{message.rstrip()}\n"
        return self.origin.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=text.encode())

    def sign(self, branch):
        """Replaces the branch's last commit with a signed copy."""
        commit = self._commit_json(self.tip(branch))
        parents = [parent["sha"] for parent in commit["parents"]]
        signed = self.write_commit(commit["tree"]["sha"], parents, commit["message"])
        self.move_branch(branch, signed)
        return signed

    def is_signed(self, sha):
        return SIGNATURE in self.origin.git("cat-file", "commit", sha)

    def merged_tree(self, ours, theirs):
        """None if they conflict."""
        merged = self.origin.run("merge-tree", "--write-tree", ours, theirs)
        return None if merged.returncode else merged.stdout.decode().strip()

    def holds(self, commit, ancestor):
        return self.origin.run("merge-base", "--is-ancestor", ancestor, commit).returncode == 0

    def _has(self, kind, sha):
        return self.origin.run("cat-file", "-t", sha).stdout.decode().strip() == kind

    def _commit_json(self, sha):
        fields = self.origin.git("show", "-s", "--format=%T%n%P%n%an%n%ae%n%cn%n%ce%n%B%n.", sha)
        tree, parents, author, author_email, committer, committer_email, message = fields.split("\n", 6)
        is_signed = self.is_signed(sha)
        return {
            "sha": sha,
            "tree": {"sha": tree},
            "parents": [{"sha": parent} for parent in parents.split()],
            "author": {"name": author, "email": author_email},
            "committer": {"name": committer, "email": committer_email},
            "message": message.removesuffix(".").strip(),
            "verification": {"verified": is_signed, "reason": "valid" if is_signed else "unsigned"},
        }

    def listed_commit_json(self, sha):
        commit = self._commit_json(sha)
        return {"sha": commit.pop("sha"), "parents": commit.pop("parents"), "commit": commit}

    @property
    def own_identity(self):
        return f"{self.login} <{USER_ID}+{self.login}@users.noreply.github.com>"

    @route("GET", r"REPO/git/commits/(\w+)")
    def _get_git_commit(self, request, sha):
        return Reply(200, self._commit_json(sha)) if self._has("commit", sha) else NOT_FOUND

    @route("GET", r"REPO/commits/(\w+)")
    def _get_commit(self, request, sha):
        if not self._has("commit", sha):
            return _invalid(f"No commit found for SHA: {sha}")
        return Reply(200, self.listed_commit_json(sha))

    @route("POST", "REPO/git/commits")
    def _create_commit(self, request):
        body = request.json
        parents = body.get("parents", [])
        if not self._has("tree", body["tree"]):
            return _invalid("Tree SHA does not exist")
        if not all(self._has("commit", parent) for parent in parents):
            return _invalid("Parent SHA does not exist or is not a commit object")
        author = _identity(body["author"]) if "author" in body else self.own_identity
        committer = _identity(body["committer"]) if "committer" in body else author
        # Only for an App, and only if it names nobody.
        if self.login.endswith("[bot]") and not {"author", "committer"} & set(body):
            committer = GITHUB
        sha = self.write_commit(body["tree"], parents, body["message"], author, committer)
        return Reply(201, self._commit_json(sha))

    def _ref_json(self, branch):
        return {"ref": f"refs/heads/{branch}", "object": {"type": "commit", "sha": self.tip(branch)}}

    def _write_ref(self, branch, sha, status):
        if sha and not self._has("commit", sha):
            return _invalid("Object does not exist")
        if refusal := self.refusal_of_push(branch, self.tip(branch), sha):
            return _invalid(refusal)
        self.move_branch(branch, sha)
        return Reply(status, sha and self._ref_json(branch))

    @route("GET", "REPO/git/ref/heads/(.+)")
    def _get_ref(self, request, branch):
        return Reply(200, self._ref_json(branch)) if self.tip(branch) else NOT_FOUND

    @route("POST", "REPO/git/refs")
    def _create_ref(self, request):
        branch = request.json["ref"].removeprefix("refs/heads/")
        if self.tip(branch):
            return _invalid("Reference already exists")
        return self._write_ref(branch, request.json["sha"], 201)

    @route("PATCH", "REPO/git/refs/heads/(.+)")
    def _update_ref(self, request, branch):
        if not self.tip(branch):
            return _invalid("Reference does not exist")
        if not request.json.get("force") and not self.holds(request.json["sha"], self.tip(branch)):
            return _invalid("Update is not a fast forward")
        return self._write_ref(branch, request.json["sha"], 200)

    @route("DELETE", "REPO/git/refs/heads/(.+)")
    def _delete_ref(self, request, branch):
        return self._write_ref(branch, None, 204) if self.tip(branch) else _invalid("Reference does not exist")

    @route("GET", "/api/v3/users/([^/]+)")
    def _get_user(self, request, login):
        return Reply(200, {"login": login, "id": USER_ID, "type": "Bot" if login.endswith("[bot]") else "User"})
