"""Many changes at once: each against its base, against each other, and in a landing order."""
