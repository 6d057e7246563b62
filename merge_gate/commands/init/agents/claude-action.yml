        uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          github_token: ${{ github.token }}
          allowed_bots: github-actions,${{ steps.app.outputs.app-slug }} # who may have sent the event
          claude_args: --permission-mode acceptEdits --tools Read,Edit,Write,Glob,Grep
          prompt: Do the task in work/.merge-gate-resolve/task.md. Its paths are relative to the folder work.
