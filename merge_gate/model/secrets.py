"""Which variables are secret, and how their values are found in a text."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from urllib.parse import quote, unquote

from merge_gate.model.urls import URL_PASSWORD

MASK = "***"
# A shorter value, such as `1` or `true`, is a setting.
SHORTEST_SECRET = 6
MODEL_KEYS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("OPENAI_API_KEY", "CODEX_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "COPILOT_GITHUB_TOKEN"),
    *("GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY", "DEEPSEEK_API_KEY", "MISTRAL_API_KEY"),
    *("GROQ_API_KEY", "XAI_API_KEY", "CURSOR_API_KEY"),
)
# For a name in capitals, with a space on each side of every word.
_SAYS_SECRET = re.compile(
    r"""(?x)
    \ (KEYS?|PAT|CREDENTIALS?|CREDS|AUTHORIZATION|JWT|AUTH\ (SOCK|CONFIG|HEADER))\ (?<!^\ GIT\ CONFIG\ KEY\ )
    | (TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|(API|ACCESS|PRIVATE|SECRET)KEY|SSHPASS)\s  # as in PGPASSWORD
    | \ (PASS|AUTH|COOKIE|DSN|WEBHOOK(\ URL)?)\ $ | \w\ PWD\ $
    """
)
# A word that was cut short, by us or by a test runner.
_BESIDE_AN_ELLIPSIS = re.compile(r"(?<![\w+/-])[\w+/-]{8,}(?=…|\.\.\.)|(?:(?<=…)|(?<=\.\.\.))[\w+/-]{8,}")


def says_secret(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return bool(_SAYS_SECRET.search(f" {' '.join(words).upper()} "))


def secret_values(environment: Mapping[str, str]) -> list[str]:
    """Each secret, in the forms that a program may print: whole, line by line, and in base64."""
    values = []
    for name, value in environment.items():
        names_a_file = name.endswith(("_FILE", "_PATH", "_DIR")) or (os.path.isabs(value) and os.path.exists(value))
        if says_secret(name) and not names_a_file:
            values += [value, *value.splitlines()]
            if is_distinctive(value):
                values.append(base64.b64encode(os.fsencode(value)).decode().rstrip("="))
        values += [unquote(found["password"]) for found in URL_PASSWORD.finditer(value)]
    return [value.strip() for value in values if len(value.strip()) >= SHORTEST_SECRET]


def is_distinctive(secret: str) -> bool:
    """False for one like `postgres`, which may as well be the name of a file or a branch."""
    return len(secret) >= 12 or bool(re.search(r"\d", secret) and re.search(r"[A-Za-z]", secret))


def secrets_in(text: str, secrets: Iterable[str]) -> set[str]:
    """As the text spells them."""
    return {found for secret in secrets for found in _spellings(secret).findall(text)}


def masked(text: str, secrets: Iterable[str]) -> str:
    longest_first = sorted(set(secrets), key=len, reverse=True)
    if not longest_first:
        return text
    for secret in longest_first:
        text = re.sub(_spellings(secret), MASK, text)

    def unless_part_of_one(word: re.Match[str]) -> str:
        return MASK if any(word[0] in secret for secret in longest_first) else word[0]

    return _BESIDE_AN_ELLIPSIS.sub(unless_part_of_one, text)


@cache
def _spellings(secret: str) -> re.Pattern[str]:
    """JSON, Markdown and URLs each escape punctuation in their own way."""
    parts = []
    for character in secret:
        if character.isascii() and character.isalnum():
            parts.append(character)
            continue
        in_url = quote(character, safe="", errors="surrogateescape")
        in_json = json.dumps(character)[1:-1]
        in_markdown = [f"\\{character}", f"{character}\u200b", f"\\u{ord(character):04x}"]
        forms = {character, in_url, in_json, *in_markdown}
        parts.append(f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})")
    return re.compile("".join(parts))
