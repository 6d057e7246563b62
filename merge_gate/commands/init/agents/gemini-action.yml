        uses: google-github-actions/run-gemini-cli@v0
        env:
          GEMINI_CLI_TRUST_WORKSPACE: "true" # or it would not read the settings below
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          # This Action approves every tool call, so only the tools for files are offered.
          settings: '{"tools": {"core": ["read_file", "write_file", "replace", "glob", "grep_search", "list_directory"]}}'
          prompt: Do the task in work/.merge-gate-resolve/task.md. Its paths are relative to the folder work.
