        uses: openai/codex-action@v1
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          allow-bots: true # with the next line, who may have sent the event
          allow-bot-users: ${{ steps.app.outputs.app-slug }}
          working-directory: work
          prompt-file: work/.merge-gate-resolve/task.md
