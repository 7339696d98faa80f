"""From one section of a spec to a `Model`, a `Log` or a `Policy`."""
