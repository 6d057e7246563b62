rules:
  unpinned-uses:
    config:
      policies:
        # Recipes name GitHub's and the agents' own actions by tag, so that a pasted copy keeps getting security fixes.
        actions/*: ref-pin
        anthropics/claude-code-action: ref-pin
        google-github-actions/run-gemini-cli: ref-pin
        openai/codex-action: ref-pin
        "*": hash-pin
