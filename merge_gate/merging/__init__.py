"""From a piece of work to git's verdict on it."""
