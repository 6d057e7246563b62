"""Comments, labels and dispatches."""

import json
import re

from tests.support.github.routing import NOT_FOUND, Routing, route
from tests.support.repos import SLUG
from tests.support.server import Reply


class Conversation(Routing):
    def __init__(self, project):
        super().__init__(project)
        self.all_comments = []
        self.dispatches = []

    def add_comment(self, number, body, author=None):
        identifier, login = next(self._ids), author or self.login
        comment = {
            "id": identifier,
            "body": body,
            **dict.fromkeys(("created_at", "updated_at"), self.now()),
            "user": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"},
            "url": f"{self.api}/repos/{SLUG}/issues/comments/{identifier}",
            "html_url": f"{self.url}/{SLUG}/pull/{number}#issuecomment-{identifier}",
            "issue_url": f"{self.api}/repos/{SLUG}/issues/{number}",
        }
        self.all_comments.append(comment)
        if number in self.pulls:
            self.pulls[number].updated_at = comment["created_at"]
        return comment

    def comments(self, number):
        return [comment for comment in self.all_comments if comment["issue_url"].endswith(f"/{number}")]

    def bodies(self, number):
        return [comment["body"] for comment in self.comments(number)]

    def state(self, number):
        """The hidden state of our one comment."""
        (body,) = (body for body in self.bodies(number) if body.startswith("<!-- merge-gate {"))
        return json.loads(re.match(r"<!-- merge-gate (.*) -->\n", body)[1])

    @route("GET", r"REPO/issues/(\d+)/comments")
    def _list_comments(self, request, number):
        return self.page(request, self.comments(number))

    @route("GET", "REPO/issues/comments")
    def _list_all_comments(self, request):
        return self.page(request, self.all_comments[:: -1 if request.query.get("direction") == "desc" else 1])

    def _refusal(self, number, body):
        if self.pulls[number].locked:
            return Reply(403, {"message": "Unable to create comment because issue is locked."})
        return Reply(422, {"message": "Body is too long (maximum is 65536 characters)"}) if len(body) > 65536 else None

    @route("POST", r"REPO/issues/(\d+)/comments")
    def _create_comment(self, request, number):
        body = request.json["body"]
        return self._refusal(number, body) or Reply(201, self.add_comment(number, body))

    @route("PATCH", r"REPO/issues/comments/(\d+)")
    def _edit_comment(self, request, identifier):
        for comment in self.all_comments:
            if comment["id"] == identifier:
                if refusal := self._refusal(int(comment["issue_url"].rpartition("/")[2]), request.json["body"]):
                    return refusal
                comment.update(body=request.json["body"], updated_at=self.now())
                return Reply(200, comment)
        return NOT_FOUND

    @route("DELETE", r"REPO/issues/comments/(\d+)")
    def _delete_comment(self, request, identifier):
        before = len(self.all_comments)
        self.all_comments[:] = [comment for comment in self.all_comments if comment["id"] != identifier]
        return Reply(204) if len(self.all_comments) < before else NOT_FOUND

    @route("POST", r"REPO/issues/(\d+)/labels")
    def _add_labels(self, request, number):
        for name in request.json:
            self.label(number, name, by=self.login)
        return Reply(200, [{"name": name} for name in self.pulls[number].labels])

    @route("DELETE", r"REPO/issues/(\d+)/labels/([^/]+)")
    def _remove_label(self, request, number, name):
        labels = self.pulls[number].labels
        if name not in labels:
            return Reply(404, {"message": "Label does not exist"})
        labels.remove(name)
        return Reply(200, [{"name": name} for name in labels])

    @route("POST", "REPO/dispatches")
    def _dispatch(self, request):
        payload = request.json["client_payload"]
        if len(payload) > 10 or len(json.dumps(payload)) >= 64_000:
            return Reply(422, {"message": "client_payload is too large"})
        self.dispatches.append(request.json)
        return Reply(204)
