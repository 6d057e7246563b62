      - id: rules
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --push --brief --format text
      - if: steps.rules.outcome == 'failure'
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --prepare work --brief --format text
      - if: steps.rules.outcome == 'failure'
        uses: AGENT_ACTION
      - if: steps.rules.outcome == 'failure'
        working-directory: ${{ runner.temp }} # away from any git config that the agent may have written
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --continue "$GITHUB_WORKSPACE/work" --push --brief --format text
