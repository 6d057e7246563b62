"""Gets tested work onto the base, and keeps a record of how far it got."""
