      - run: npm install --global @anthropic-ai/claude-code
      - env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          AGENT: claude -p --bare --permission-mode acceptEdits --tools Read,Edit,Write,Glob,Grep
        run: merge-gate resolve --pr "$PR" --agent "$AGENT" --push --brief --format text
