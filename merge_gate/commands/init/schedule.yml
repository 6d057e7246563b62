# A daily scan, for what no push announces. It has its own file because GitHub disables a scheduled workflow
# in a public repository after 60 idle days.
name: merge-gate daily
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
