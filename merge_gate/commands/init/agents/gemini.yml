      - run: npm install --global @google/gemini-cli
      - env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          AGENT: gemini --skip-trust --approval-mode auto_edit --prompt 'Do this task.'
        run: merge-gate resolve --pr "$PR" --agent "$AGENT" --push --brief --format text
