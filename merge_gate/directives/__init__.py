"""Every sentence and command that an agent is told."""
