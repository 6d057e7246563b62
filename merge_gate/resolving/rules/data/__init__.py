"""The rule for files of keys and values, such as JSON, TOML, YAML and requirements."""
