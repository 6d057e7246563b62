      # The rules come first. What they leave, or a check that has failed, becomes a task in the folder `work`.
      - id: task
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: |
          report=$(merge-gate resolve --pr "$PR" --push --brief) || true
          echo "$report"
          case $report in *'"status":"resolved"'*) exit 0 ;; esac
          merge-gate resolve --pr "$PR" --prepare work --push --brief --format text
          if [ -d work ]; then echo 'prepared=true' >> "$GITHUB_OUTPUT"; fi
      - id: agent
        if: steps.task.outputs.prepared == 'true'
        continue-on-error: true
        uses: AGENT_ACTION
      - if: steps.agent.outcome == 'success'
        working-directory: ${{ runner.temp }} # away from any git config that the agent may have written
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
        run: merge-gate resolve --pr "$PR" --continue "$GITHUB_WORKSPACE/work" --push --brief --format text
      # With a stand-in that fails as the Action did, no attempt counts, and a person is told.
      - if: steps.agent.outcome == 'failure'
        working-directory: ${{ runner.temp }}
        env:
          GITHUB_TOKEN: ${{ steps.app.outputs.token }}
          AGENT: echo "Its Action failed. See the log of run $GITHUB_RUN_ID."; exit 1
        run: merge-gate resolve --pr "$PR" --agent "$AGENT" --push --brief --format text
