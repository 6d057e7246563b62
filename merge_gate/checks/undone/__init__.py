"""The `undone` check: landed work that a clean merge takes back."""
