      - run: npm install --global @openai/codex
      - env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          AGENT: codex exec --sandbox workspace-write -
        run: merge-gate resolve --pr "$PR" --agent "$AGENT" --push --brief --format text
