"""What CI says of a head, and which of that can stand in for a test."""
