"""Has the project's CI test many pull requests at once, in a pull request of ours. Git and GitHub hold the state."""
